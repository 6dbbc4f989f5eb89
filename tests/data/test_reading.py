"""However a log is saved, it encodes as the clean file does, or is refused with the cause."""

import gzip
import re

import pytest
from logs import click_log, dataset

from sdsp.data.files import reading
from sdsp.errors import InputError

LOG = click_log()
CSV = LOG.to_csv(index=False)
EUROPEAN = LOG.to_csv(index=False, sep=";", decimal=",")


@pytest.fixture(scope="module")
def clean():
    return dataset(LOG).fingerprint


def saved(folder, content, name="log.csv"):
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder / name


@pytest.mark.parametrize(
    ("name", "save"),
    [
        *((f"a.csv{end}", lambda p: LOG.to_csv(p)) for end in ("", ".gz", ".bz2", ".xz", ".zip")),
        ("a [1].TSV", lambda p: LOG.to_csv(p, sep="\t")),
        ("a.jsonl.gz", lambda p: LOG.to_json(p, orient="records", lines=True, date_format="iso")),
        ("a.parquet", lambda p: LOG.astype({"tab": "category", "item_id": float}).to_parquet(p)),
        ("b.parquet", lambda p: LOG.assign(tags=LOG.tags.str.split("|")).to_parquet(p)),
        ("yes.csv", lambda p: LOG.assign(click=LOG.click.map({0: "No", 1: " YES"})).to_csv(p)),
        ("true.parquet", lambda p: LOG.astype({"click": bool}).to_parquet(p)),
        (
            "floats.csv",
            lambda p: LOG.astype({"click": float, "item_id": float}).to_csv(p, na_rep="NULL"),
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_every_format_gives_the_same_data(tmp_path, clean, name, save):
    save(tmp_path / name)
    assert dataset(tmp_path / name).fingerprint == clean


@pytest.mark.parametrize(
    ("content", "settings", "message"),
    [
        ("\ufeff" + CSV.replace("\n", "\r\n"), {}, None),
        ("\n" + CSV.replace("\n", "\n\n,,,,,,,\n  \n", 9), {}, None),
        (CSV.replace("user_id", " User ID ").replace("click", "CLICK"), {}, None),
        (CSV.replace("\n", ",,\n"), {}, None),
        (CSV.replace(",", ", "), {}, None),
        (EUROPEAN, {"separator": ";", "decimal": ","}, "data.separator=';'"),
        (LOG.to_csv(index=False, decimal=","), {"decimal": ","}, "row 1: .*data.decimal=','"),
        (
            EUROPEAN.encode("latin-1"),
            {"separator": ";", "decimal": ",", "encoding": "cp1252"},
            "data.encoding",
        ),
        (CSV.encode("latin-1"), {"encoding": "cp1252"}, "data.encoding"),
        (CSV.encode("utf-16"), {"encoding": "utf-16"}, "data.encoding"),
        ("Clicks in March\n" + CSV, {"skip_rows": 1}, "data.skip_rows"),
        ("Clicks,,,,,,,\n,,,,,,,\n" + CSV, {"skip_rows": 2}, "data.skip_rows"),
        (CSV.partition("\n")[2], {"columns": list(LOG)}, "data.columns"),
    ],
    ids=range(13),
)
def test_a_file_as_people_save_it_reads_or_names_its_setting(
    tmp_path, clean, content, settings, message
):
    path = saved(tmp_path, content)
    assert dataset(path, **settings).fingerprint == clean
    if message:
        with pytest.raises(InputError, match=message):
            dataset(path)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "", "Empty CSV"),
        ("a.csv", CSV.partition("\n")[0] + "\n", "no usable rows"),
        ("a.csv", CSV + "Total,12\n", "Expected 8 columns, got 2: Total,12"),
        (
            "a.csv",
            CSV.replace("item_id", "user id", 1).replace("user_id", "UserID"),
            "several columns",
        ),
        ("a.csv", re.sub(r",1\n", ",2\n", CSV, count=1), "with '2', click holds more than 0/1"),
        ("a.csv", LOG.assign(note="x").to_csv().replace(",x\n", ',"x\n', 2), "a quote in note"),
        ("a.csv.gz", gzip.compress(CSV.encode())[:-900], "Cannot read"),
        ("a.json", LOG.to_json(orient="records", date_format="iso"), "one object on each line"),
        ("a.xlsx", "PK", "does not say its format"),
    ],
    ids=range(9),
)
def test_a_broken_file_is_refused(tmp_path, name, content, message):
    with pytest.raises(InputError, match=message):
        dataset(saved(tmp_path, content, name))


def test_a_thousands_mark_is_not_taken_for_a_decimal_one(tmp_path):
    content = LOG.assign(price="1.000").to_csv(sep=";")
    with pytest.raises(InputError, match=r"with '1\.000', price"):
        dataset(saved(tmp_path, content), separator=";", decimal=",")
    large = LOG.assign(price=(LOG.price * 500).round(2))
    path = saved(tmp_path, large.to_csv(float_format="{:,.2f}".format))
    assert dataset(path, thousands=",").fingerprint == dataset(large).fingerprint
    with pytest.raises(InputError, match=r'add "data\.thousands=,"\.$'):
        dataset(path)


def test_neither_chunks_nor_files_change_the_data(tmp_path, clean, monkeypatch):
    monkeypatch.setattr(reading, "_BLOCK_BYTES", 2000)
    monkeypatch.setattr(reading, "_CHUNK_ROWS", 70)
    for part in range(15):
        LOG[100 * part :][:100].iloc[:, :: (-1) ** part].to_csv(tmp_path / f"part{part}.csv")
    (tmp_path / "_SUCCESS").touch()
    for place in (tmp_path, tmp_path / "part*.csv", f"{tmp_path.as_uri()}/p*.csv"):
        assert dataset(place).fingerprint == clean


def test_partitions_and_file_names_are_columns(tmp_path):
    LOG.to_parquet(tmp_path / "hive", partition_cols=["tab"])
    by_tab = dataset(LOG.sort_values("tab", kind="stable"))
    assert dataset(tmp_path / "hive").fingerprint == by_tab.fingerprint
    for tab, rows in LOG.groupby("tab"):
        rows.drop(columns="tab").assign(domain=rows.city).to_csv(tmp_path / f"{tab}.csv.gz")
    by_file = dataset(tmp_path / "*.gz", domain="file")
    assert (by_file.encoder.domains, by_file.summary.rows) == (
        by_tab.encoder.domains,
        by_tab.summary.rows,
    )
    assert by_file.encoder.encode(LOG.assign(domain="home"))[0].counts.tolist() == [
        0,
        len(LOG),
        0,
        0,
    ]


def test_a_changed_file_is_encoded_anew(tmp_path):
    first = dataset(saved(tmp_path, CSV)).fingerprint
    assert dataset(saved(tmp_path, CSV.replace("Paris", "Turin"))).fingerprint != first
