"""The files of one figure or table, each named after its plan."""

import io
from pathlib import Path

import matplotlib
import pandas as pd

from sdsp.ledger.storage import PAPER_FOLDER
from sdsp.plans.paper.figures import figure_of
from sdsp.plans.paper.result import ExhibitResult
from sdsp.plans.paper.tables import STAR, claims_table, table_of
from sdsp.render.blocks import TextTable
from sdsp.render.drawing import house_style, png
from sdsp.render.markdown import escape, markdown_table
from sdsp.render.spreadsheet import csv_file
from sdsp.render.text import printable

_PRINT_DPI = 200
_IN_LATEX = {"±": r"$\pm$", STAR: "$^{*}$", "<": "$<$", ">": "$>$", "|": "$|$", "[": "{[}"}


def caption_of(result: ExhibitResult) -> str:
    is_measured = result.shows not in ("table1", "table6")
    intervals = " Values are means over seeds, and intervals are at 95%." * is_measured
    return f"{result.reading.caption}{intervals}".strip()


@house_style()
def pictures_of(result: ExhibitResult, pdf: bool = False) -> dict[str, bytes]:
    if not (figure := figure_of(result)):
        return {}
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
        *map(escape, [caption_of(result), *result.notes]),
        markdown_table(claims, gap="") if claims else "",
    ]
    files = pictures_of(result, pdf=True) | {
        f"{name}.csv": csv_file(result.numbers, index=False),
        f"{name}.md": ("\n\n".join(filter(None, blocks)) + "\n").encode(),
    }
    if table:
        caption = " ".join(
            [f"{result.title.split('. ', 1)[-1]}.", caption_of(result), *result.notes]
        )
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
    header, *rows = (" & ".join(_latex_text(row)) + r" \\" for row in table)
    lines = [
        r"\begin{table*}",
        rf"\caption{{{_latex_text([caption])[0]}}}\label{{{label}}}",
        r"\centering\resizebox{\ifdim\width>\textwidth\textwidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{{'l' * len(table[0])}}}",
        *(r"\toprule", header, r"\midrule", *rows, r"\bottomrule"),
        r"\end{tabular}}",
        r"\end{table*}",
    ]
    return "\n".join(lines) + "\n"


def _latex_text(cells: list[str]) -> list[str]:
    styled = (
        pd.DataFrame(map(printable, cells)).style.format(escape="latex").hide().hide(axis="columns")
    )
    return [
        cell.translate(str.maketrans(_IN_LATEX)) for cell in styled.to_string().split("\n")[:-1]
    ]
