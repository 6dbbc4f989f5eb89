import hashlib
import threading
import zipfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from sdsp.data.loading import load_dataset
from sdsp.data.sources import movielens as module
from sdsp.data.sources.movielens import MovieLens
from sdsp.errors import InputError

AGES = [1, 18, 25, 35, 45, 50, 56]
FILES = {
    "users.dat": "".join(
        f"{u}::{'FM'[u % 2]}::{AGES[u % 7]}::{u % 4}::0{u:04}\n" for u in range(1, 22)
    ),
    "movies.dat": "".join(f'{m}::"Café: {m} (1999)::{"AB"[m % 2]}|Drama\n' for m in range(1, 11)),
    "ratings.dat": "".join(
        f"{u}::{m}::{(u * m) % 5 + 1}::9783\n" for u in range(1, 22) for m in range(1, 11)
    ),
}


def as_folder(folder, files=FILES, encoding="latin-1"):
    folder.mkdir(parents=True)
    for name, text in files.items():
        (folder / name).write_bytes(text.encode(encoding))
    return folder


def as_zip(path, files=FILES):
    with zipfile.ZipFile(path, "w") as archive:
        for name, text in files.items():
            archive.writestr(f"ml-1m/{name}", text.encode("latin-1"))
    return path


def fingerprint(**options):
    settings = {f"data.{key}": value for key, value in options.items()}
    return load_dataset({"data.source": "movielens"} | settings).fingerprint


def test_rows_follow_the_papers_protocol(tmp_path):
    rows = MovieLens(path=as_zip(tmp_path / "ml.zip")).read()
    assert len(rows) == 210
    assert rows.iloc[2].to_dict() == {
        "user": "1",
        "movie": "3",
        "gender": "M",
        "occupation": "1",
        "zip": "00001",
        "genre": "B",
        "age": 18,
        "domain": "young",
        "label": 1,
        "rating": 4,
    }
    assert rows.label[1] == 0  # a rating of 3
    assert (
        rows.groupby("age").domain.first().tolist() == ["young"] * 2 + ["middle"] + ["senior"] * 4
    )


def test_every_way_of_keeping_the_files_gives_the_same_data(tmp_path):
    windows = {name: text.replace("\n", "\r\n") + "\r\n" for name, text in FILES.items()}
    paths = [
        as_zip(tmp_path / "ml.zip"),
        as_folder(tmp_path / "folder"),
        as_folder(tmp_path / "unzipped/ml-1m").parent,
        as_folder(tmp_path / "notepad", windows, "utf-8-sig"),
    ]
    assert len({fingerprint(path=path) for path in paths}) == 1


def test_changed_content_at_the_same_path_is_read_again(tmp_path):
    before = fingerprint(path=as_zip(tmp_path / "ml.zip"))
    changed = FILES | {"ratings.dat": FILES["ratings.dat"].replace("1::1::2", "1::1::5", 1)}
    assert fingerprint(path=as_zip(tmp_path / "ml.zip", changed)) != before


@pytest.mark.parametrize(
    ("name", "line", "message"),
    [
        ("ratings.dat", "1::2::6::0", "line 211: rating '6' is not from 1 to 5"),
        ("ratings.dat", "1::2", "line 211: a field is missing"),
        ("ratings.dat", "1::2::3::4::5", "line 211"),
        ("ratings.dat", "99::2::3::0", "line 211: user '99' is not in users.dat"),
        ("users.dat", "1::F::1::1::1", "line 22: user '1' is listed twice"),
        ("users.dat", "50::F::33::1::1", "line 22: age '33' is not an age code"),
    ],
)
def test_a_bad_line_is_named(tmp_path, name, line, message):
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        fingerprint(path=as_zip(tmp_path / "ml.zip", FILES | {name: FILES[name] + line}))


def test_a_wrong_path_is_named(tmp_path):
    (tmp_path / "text.zip").write_text("hello")
    for path, message in {
        tmp_path / "absent.zip": "cannot read .*absent.zip",
        tmp_path / "text.zip": "is not ml-1m.zip",
        tmp_path: "cannot read .*ratings.dat",
        as_zip(tmp_path / "part.zip", {"users.dat": ""}): "lacks ratings.dat, movies.dat",
        as_zip(tmp_path / "empty.zip", FILES | {"ratings.dat": ""}): "ratings.dat is empty",
    }.items():
        with pytest.raises(InputError, match=message):
            fingerprint(path=path)


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    monkeypatch.setenv("SDSP_CACHE_DIR", str(tmp_path / "cache"))
    hashes = {n: hashlib.sha256(text.encode("latin-1")).hexdigest() for n, text in FILES.items()}
    monkeypatch.setattr(module, "SHA256", hashes)
    monkeypatch.setattr(module, "MIRRORS", ())
    with HTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)
    ) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{server.server_port}/ml.zip"
        server.shutdown()


def test_without_a_path_it_is_downloaded_once(tmp_path, mirror):
    expected = fingerprint(path=as_zip(tmp_path / "ml.zip"))
    assert fingerprint(url=mirror) == expected
    (tmp_path / "ml.zip").unlink()
    assert fingerprint(url=mirror) == expected


@pytest.mark.parametrize("name", FILES)
def test_a_failed_or_altered_download_is_not_kept(tmp_path, mirror, name):
    with pytest.raises(InputError, match=r"(?s)Cannot download.*404.*data\.path"):
        fingerprint(url=mirror)
    as_zip(tmp_path / "ml.zip", FILES | {name: FILES[name] + "\n"})
    with pytest.raises(InputError, match=f"{name} has the wrong checksum"):
        fingerprint(url=mirror)
    assert fingerprint(path=as_zip(tmp_path / "ml.zip")) == fingerprint(url=mirror)


def test_mirrors_stand_in_for_the_publisher_but_not_for_a_given_url(tmp_path, mirror, monkeypatch):
    down, altered = (mirror.replace("ml.zip", name) for name in ("down.zip", "altered.zip"))
    as_zip(tmp_path / "altered.zip", FILES | {"users.dat": ""})
    monkeypatch.setattr(module, "URL", down)
    monkeypatch.setattr(module, "MIRRORS", (altered, mirror))
    with pytest.raises(InputError, match=r"down.zip: 404.*\n.*altered.zip: users.dat.*\n.*ml.zip"):
        fingerprint(url=down)
    expected = fingerprint(path=as_zip(tmp_path / "ml.zip"))
    with pytest.raises(InputError, match="404") as refusal:
        fingerprint(url=down.replace("://", "://me:hunter2@"))
    assert "hunter2" not in str(refusal.value)
    assert fingerprint(url=down) == expected


@pytest.mark.slow
def test_the_real_data_has_the_papers_counts(movielens):
    source = MovieLens(path=movielens)
    hashes = [hashlib.sha256(content).hexdigest() for content in source.content()[:3]]
    assert hashes == [module.SHA256[name] for name in module.COLUMNS]
    rows = load_dataset({"data.source": "movielens", "data.path": movielens}).summary.rows
    assert [sum(domain) for domain in zip(*rows.values(), strict=True)] == [
        210_747,
        395_556,
        393_906,
    ]
    assert sum(rows["train"]) == 800_167
