"""However a log is saved, it encodes as the clean file does, or is refused with the cause."""

import csv
import gzip
import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from logs import BRIEF, COLUMNS, click_log, dataset
from numpy.testing import assert_allclose
from pyarrow import parquet

import sdsp
from sdsp.data.files import delimited, reading, sniffing
from sdsp.data.loading import load_dataset
from sdsp.errors import InputError
from sdsp.spec.loading import load_spec

LOG = click_log()
CSV = LOG.to_csv(index=False)
EUROPEAN = LOG.to_csv(index=False, sep=";", decimal=",")


@pytest.fixture(scope="module")
def clean():
    return dataset(LOG).fingerprint


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    out = tmp_path_factory.mktemp("model")
    sdsp.train(COLUMNS | BRIEF | {"data.path": LOG}, out=out, progress=False)
    return out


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


def with_note(note, **saving):
    """In one row, of a column that is not used."""
    return LOG.assign(note=np.where(LOG.index == 70, note, "ok")).to_csv(index=False, **saving)


HEADER, _, BODY = CSV.partition("\n")
ORDINARY = {
    "windows": "\ufeff" + CSV.replace("\n", "\r\n"),
    "blank rows": "\n" + CSV.replace("\n", "\n\n,,,,,,,\n  \n", 9),
    "names": CSV.replace("user_id", " User ID ").replace("click", "CLICK"),
    "empty columns": CSV.replace("\n", ",,\n"),
    "spaces": CSV.replace(",", ", "),
    "european": EUROPEAN,
    "quoted commas": LOG.to_csv(index=False, decimal=","),
    "tabs": LOG.to_csv(sep="\t").encode("utf-16"),
    "bars": LOG.to_csv(sep="|"),
    "hive": LOG.to_csv(sep="\x01", na_rep="\\N"),
    "parted by spaces": LOG.to_csv(sep=" ", index=False),
    "title": "Clicks by tab, March\n\n" + EUROPEAN,
    "padded title": "Clicks,,,,,,,\n,,,,,,,\n" + CSV,
    "excel's hint": "sep=;\n" + EUROPEAN,
    "joined files": CSV.replace("\n2024-03-09", f"\n\ufeff{HEADER}\n2024-03-09", 1),
    "totals": CSV + "Total,,,,9999.5,,,812\n\n",
    "sums": CSV + ",,,,9999.5,,,812\n",
    "rule": f"{HEADER}\n{','.join(['-----'] * 8)}\n{BODY}",
    "trailing commas": f"{HEADER}\n" + BODY.replace("\n", ",\n"),
    "footer": CSV + "(1500 rows)\n",
    "single quotes": LOG.to_csv(quotechar="'", quoting=csv.QUOTE_ALL),
    "apostrophes": with_note("'90s'"),
    "backslashes": with_note('a "b", c', doublequote=False, escapechar="\\", na_rep="NULL").replace(
        "NULL", "\\N"
    ),
    "escaped commas": with_note("a, b", quoting=csv.QUOTE_NONE, escapechar="\\"),
    "line break": with_note("Came early.\nWarm, light, soft, neat, long, blue, new, odd, cheap"),
    "stray quote": with_note("?").replace("?", '"Best of'),
    "currency": LOG.assign(price=LOG.price.map("${:,.2f}".format, "ignore")).to_csv(),
    "minus one": LOG.assign(click=LOG.click * 2 - 1).to_csv(),
}


@pytest.mark.slow
@pytest.mark.parametrize("form", ORDINARY)
def test_a_file_as_people_save_it_needs_no_setting(tmp_path, clean, model, form):
    path = saved(tmp_path, ORDINARY[form])
    assert dataset(path).fingerprint == clean
    draft = sdsp.init(path, domain="tab", label="click", out=tmp_path / "a.yaml")
    assert draft.settings["data.time"] == "ts"
    assert draft.to_dict()["numeric"] == ["price"]
    as_found = load_spec(draft.path, COLUMNS | {"data.split": "random", "data.history": []})
    assert load_dataset(as_found.settings()).fingerprint == clean
    scores = sdsp.predict(model, path, out=tmp_path / "scores.parquet").scores.score
    assert_allclose(scores[: len(LOG)], sdsp.load(model).score(LOG), atol=1e-6)


@pytest.mark.parametrize(
    ("content", "settings"),
    [(EUROPEAN.encode("latin-1"), {"encoding": "cp1252"}), (BODY, {"columns": list(LOG)})],
    ids=["encoding", "columns"],
)
def test_what_a_file_does_not_show_is_asked_for(tmp_path, clean, content, settings):
    path = saved(tmp_path, content)
    assert dataset(path, **settings).fingerprint == clean
    with pytest.raises(InputError, match=f"data.{next(iter(settings))}"):
        dataset(path)


def test_a_workbook_is_read_from_the_sheet_with_the_columns(tmp_path, clean):
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        pd.DataFrame({"About": ["March"]}).to_excel(book, sheet_name="Notes")
        LOG.to_excel(book, sheet_name="Log", index=False, startrow=2, startcol=1)
        book.sheets["Log"]["A1"] = "Clicks"
        book.sheets["Log"].append([None, "Total", *[None] * 6, 812])
    assert dataset(tmp_path / "a.xlsx").fingerprint == clean
    assert (
        dataset(tmp_path / "a.xlsx", time="ts").fingerprint == dataset(LOG, time="ts").fingerprint
    )
    with pd.ExcelWriter(tmp_path / "a.xlsx", mode="a") as book:
        LOG.head().to_excel(book, sheet_name="April")
    with pytest.raises(InputError, match=r"\['Log', 'April'\]\. Choose one as data\.sheet"):
        dataset(tmp_path / "a.xlsx")
    assert dataset(tmp_path / "a.xlsx", sheet="Log").fingerprint == clean


def test_parquets_bytes_and_decimals_are_text_and_numbers(tmp_path, clean):
    table = pa.table(LOG)
    kinds = {"city": pa.binary(), "tab": pa.large_binary()}
    kinds |= dict.fromkeys(["click", "item_id"], pa.decimal128(38, 10))
    columns = {name: table[name].cast(kinds.get(name, table[name].type)) for name in LOG}
    parquet.write_table(pa.table(columns), tmp_path / "a.parquet")
    assert dataset(tmp_path / "a.parquet").fingerprint == clean


def test_recboles_types_give_the_roles(tmp_path):
    log = LOG.assign(tags=LOG.tags.str.replace("|", " "), level=LOG.item_id % 5, size=LOG.item_id)
    kinds = {"price": "float", "level": "float", "tags": "token_seq"}
    log.rename(columns=lambda name: f"{name}:{kinds.get(name, 'token')}").to_csv(
        tmp_path / "a.inter", sep="\t", index=False
    )
    draft = sdsp.init(tmp_path / "a.inter", domain="tab", label="click", out=tmp_path / "a.yaml")
    roles = draft.columns.role
    assert list(roles[["level", "size", "tags"]]) == ["numeric", "categorical", "multi_valued"]
    assert (draft.settings["data.user"], len(sdsp.read(draft.path))) == ("user_id", len(LOG))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "", "it is empty"),
        ("a.csv", CSV.partition("\n")[0] + "\n", "no usable rows"),
        ("a.csv", CSV + "2024-03-22,12\n", "Expected 8 columns, got 2: 2024-03-22,12"),
        (
            "a.csv",
            CSV.replace("item_id", "user id", 1).replace("user_id", "UserID"),
            "several columns",
        ),
        ("a.csv", re.sub(r",1\n", ",2\n", CSV, count=1), "with '2', click holds more than 0/1"),
        (
            "a.csv",
            re.sub(r",0\n", ",-1\n", CSV, count=1),
            "click is 0 in .* and -1 in .*positive_above=0",
        ),
        ("a.csv.gz", gzip.compress(CSV.encode())[:-900], "Cannot read"),
        ("a.json", LOG.to_json(orient="records", date_format="iso"), "one object on each line"),
        ("a.xlsx", "PK", "as a workbook"),
        ("a.avro", "Obj", "does not say its format"),
    ],
    ids=range(10),
)
def test_a_broken_file_is_refused(tmp_path, name, content, message):
    with pytest.raises(InputError, match=message):
        dataset(saved(tmp_path, content, name))


def test_a_quote_that_swallows_rows_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "HEAD_BYTES", 1000)  # so that the sniffer does not see it
    monkeypatch.setattr(sniffing, "HEAD_BYTES", 1000)
    with pytest.raises(InputError, match="a quote in note seems to run on"):
        dataset(saved(tmp_path, ORDINARY["stray quote"]))


def test_a_thousands_mark_is_not_taken_for_a_decimal_one(tmp_path):
    large = LOG.assign(price=(LOG.price * 50 + 1).round() % 9000)
    path = saved(tmp_path, large.to_csv(sep=";", float_format="{:,.0f}".format).replace(",", "."))
    with pytest.raises(InputError, match=r"row \d+: with '\d\.\d{3}', price .*data\.decimal=,"):
        dataset(path)
    for setting in ({"decimal": ","}, {"thousands": "."}):
        assert dataset(path, **setting).fingerprint == dataset(large).fingerprint


def test_neither_chunks_nor_files_change_the_data(tmp_path, clean, monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK_BYTES", 2000)
    monkeypatch.setattr(reading, "_CHUNK_ROWS", 70)
    for part in range(15):
        LOG[100 * part :][:100].iloc[:, :: (-1) ** part].to_csv(tmp_path / f"part{part}.csv")
    (tmp_path / "_SUCCESS").touch()
    (tmp_path / "part20.csv").touch()
    (tmp_path / "part21.csv.gz").write_bytes(gzip.compress(b""))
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
