import pytest
from support import tiny_data

from sdsp.data.loading import load_dataset, read_rows
from sdsp.data.sources.synthetic import PlantedDomain, Synthetic
from sdsp.errors import InputError


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SDSP_CACHE_DIR", str(tmp_path))
    return tmp_path / "encoded"


def test_data_is_encoded_once(cache, monkeypatch):
    first = tiny_data()
    monkeypatch.delattr(Synthetic, "read")
    assert tiny_data().fingerprint == first.fingerprint


@pytest.mark.parametrize("damage", [lambda old: old[:100], lambda old: old[:-50] + b"\xff" * 50])
def test_a_damaged_cache_is_rebuilt(cache, damage):
    tiny_data()
    (path,) = cache.glob("*/train.ids.npy")
    size = path.stat().st_size
    damaged = damage(path.read_bytes())
    path.unlink()  # it is mapped
    path.write_bytes(damaged)
    tiny_data()
    assert path.stat().st_size == size
    assert path.read_bytes()[-50:] != damaged[-50:]


def test_seeds_change_the_fingerprint():
    variants = [tiny_data(), tiny_data(seed=2), tiny_data(split_seed=2)]
    assert len({data.fingerprint for data in variants}) == 3


def test_vocabularies_hold_training_rows_only():
    domains = {"a": PlantedDomain(200, "a"), "b": PlantedDomain(200, "a")}
    rows = read_rows(Synthetic(domains=domains))
    data = load_dataset({"data.source": "synthetic", "data.domains": domains})
    known = set(data.encoder.schema.vocabularies["user"])
    assert known == set(rows.user[rows.split == "train"].astype(str))
    assert known < set(rows.user.astype(str))


@pytest.mark.parametrize(
    ("domains", "message"),
    [
        ({"only": (100, "a")}, "2 to 256 domains"),
        ({"a": (2, "a"), "b": (2, "a")}, "leaves no validation rows"),
        ({"a": (10**9, "a"), "b": (2, "a")}, "at most 50,000,000"),
    ],
)
def test_unusable_data_is_refused(domains, message):
    with pytest.raises(InputError, match=message):
        tiny_data(domains)
