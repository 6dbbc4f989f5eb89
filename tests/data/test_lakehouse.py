import sys

import pytest
from deltalake import DeltaTable, write_deltalake
from logs import click_log, dataset

import sdsp
from sdsp.errors import InputError

LOG = click_log()


def test_a_delta_table_has_only_its_current_rows(tmp_path):
    log, table = LOG.assign(shop=LOG.city + " #1"), tmp_path / "my table é"
    for _ in range(2):
        write_deltalake(table, log, mode="overwrite", partition_by=["shop"])
    DeltaTable(table).delete("item_id = 3")
    kept = log.query("item_id != 3")
    for place in (table, table / "*" / "*.parquet", table.as_uri()):
        assert sum(map(sum, dataset(place).summary.rows.values())) == len(kept)
    spec = sdsp.init(table, domain="shop", label="click", out=tmp_path / "a.yaml").path
    assert sdsp.read(spec).domain.value_counts().to_dict() == kept.shop.value_counts().to_dict()
    next(iter(table.glob("shop=Paris*"))).rename(tmp_path / "moved")
    with pytest.raises(InputError, match="which is not there"):
        dataset(table)


def test_without_its_reader_the_error_names_the_extra(tmp_path, monkeypatch):
    write_deltalake(tmp_path, LOG)
    monkeypatch.setitem(sys.modules, "deltalake", None)
    with pytest.raises(InputError, match=r"sdsp\[delta\]"):
        dataset(tmp_path)


def test_a_delta_table_with_renamed_columns_is_refused(tmp_path):
    write_deltalake(tmp_path, LOG)
    (first,) = tmp_path.glob("_delta_log/*.json")
    mapped = '"configuration":{"delta.columnMapping.mode":"name"}'
    first.write_text(first.read_text().replace('"configuration":{}', mapped))
    with pytest.raises(InputError, match="Delta table"):
        dataset(tmp_path)


@pytest.mark.parametrize(
    ("marker", "kind"),
    [("metadata/v1.metadata.json", "Iceberg"), (".hoodie/hoodie.properties", "Hudi")],
)
def test_another_table_format_is_never_taken_for_plain_parquet(tmp_path, marker, kind):
    LOG.to_parquet(tmp_path / "data", partition_cols=["tab"])
    (tmp_path / marker).parent.mkdir()
    (tmp_path / marker).write_text("{}")
    for place in (tmp_path, tmp_path / "data", tmp_path / "**" / "*.parquet"):
        with pytest.raises(InputError, match=f"Apache {kind}, which sdsp does not read"):
            dataset(place)
