"""The files of one figure or table, each named after its plan."""

import io
from pathlib import Path

import matplotlib
import pandas as pd
from pandas.io.formats.style import Styler

from sdsp.ledger.storage import PAPER_FOLDER
from sdsp.plans.paper.exhibits.cells import STAR
from sdsp.plans.paper.exhibits.drawing import finish
from sdsp.plans.paper.result import ExhibitResult
from sdsp.render.blocks import TextTable
from sdsp.render.drawing import house_style, png
from sdsp.render.markdown import escape, markdown_table
from sdsp.render.spreadsheet import csv_file
from sdsp.render.text import printable

_PRINT_DPI = 200
_IN_LATEX = {"±": r"$\pm$", STAR: "$^{*}$", "<": "$<$", ">": "$>$", "|": "$|$", "[": "{[}"}


def table_of(result: ExhibitResult) -> TextTable:
    """Without any column that has no value. Empty for a figure."""
    columns = result.exhibit.columns(result.numbers)
    filled = [[header, *cells] for header, cells in columns.items() if any(cells)]
    return [list(map(printable, row)) for row in zip(*filled, strict=True)]


def claims_table(result: ExhibitResult) -> TextTable:
    rows = [list(map(printable, row)) for row in result.claims.itertuples(index=False)]
    return [["The paper's claim", "Verdict", "Evidence"], *rows] if rows else []


@house_style()
def pictures_of(result: ExhibitResult, pdf: bool = False) -> dict[str, bytes]:
    if not (figure := result.exhibit.draw(result.numbers)):
        return {}
    seeds = sorted({len(own.trials) for own in result.exhibit.variants})
    span = f"{seeds[0]} to {seeds[-1]}" if len(seeds) > 1 else seeds[0]
    finish(figure, f"{printable(result.title)}\nMeans and 95% intervals; seeds: {span}")
    files = {f"{result.plan.name}.png": png(figure, _PRINT_DPI)}
    if pdf:
        with matplotlib.rc_context({"pdf.fonttype": 42}):  # publishers refuse Type 3 fonts
            figure.savefig(content := io.BytesIO(), format="pdf", metadata={"CreationDate": None})
        files[f"{result.plan.name}.pdf"] = content.getvalue()
    return files


def files_of(result: ExhibitResult) -> dict[str, bytes]:
    name, table, claims = result.plan.name, table_of(result), claims_table(result)
    blocks = [
        f"# {escape(result.title)}",
        markdown_table(table, gap="") if table else f"![{name}]({name}.png)",
        *map(escape, [result.caption, *result.notes]),
        markdown_table(claims, gap="") if claims else "",
    ]
    files = pictures_of(result, pdf=True) | {
        f"{name}.csv": csv_file(result.numbers, index=False),
        f"{name}.md": ("\n\n".join(filter(None, blocks)) + "\n").encode(),
    }
    if table:
        caption = " ".join([f"{result.title.split('. ', 1)[-1]}.", result.caption, *result.notes])
        files[f"{name}.tex"] = _latex(table, caption, name).encode()
    if result.wanted:
        files[f"{name}-trials.csv"] = csv_file(result.trials)
    return files


def write_files(result: ExhibitResult) -> dict[str, Path]:
    paths = {}
    for file, content in files_of(result).items():
        paths[file] = result.ledger.folder / PAPER_FOLDER / file
        result.ledger.storage.write(paths[file], content)
    return paths


def _latex(table: TextTable, caption: str, label: str) -> str:
    """Needs the packages booktabs and graphicx."""
    header, *rows = table
    tabular = _escaped(pd.DataFrame(rows, columns=header)).to_latex(hrules=True)
    text = _escaped(pd.DataFrame([printable(caption)])).hide(axis="columns").to_string()
    lines = [
        r"\begin{table*}",
        rf"\caption{{{text.strip()}}}\label{{{label}}}",
        r"\centering\resizebox{\ifdim\width>\textwidth\textwidth\else\width\fi}{!}{%",
        tabular.strip() + "}",
        r"\end{table*}",
    ]
    return "\n".join(lines) + "\n"


def _escaped(cells: pd.DataFrame) -> Styler:
    def symbols(text: object) -> str:
        return str(text).translate(str.maketrans(_IN_LATEX))

    styler = cells.style.hide().format(symbols, escape="latex")
    return styler.format_index(symbols, escape="latex", axis="columns")
