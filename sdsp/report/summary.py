"""A plan's winner, ranking and figures on one page that needs no other file."""

from base64 import b64encode

import jinja2

from sdsp.analysis.result import Result
from sdsp.report.tables import distance_table, domain_table, headline, ranking_table, winner_line
from sdsp.report.text import counts_line, settings_line

_TEMPLATES = jinja2.Environment(loader=jinja2.PackageLoader("sdsp.report", "."), autoescape=True)


def summary_page(result: Result, figures: dict[str, bytes]) -> str:
    page: dict[str, object] = {
        "title": "No trial is complete",
        "counts": counts_line(result.counts),
        "ranking": ranking_table(result, most=10),
        "notes": result.notes,
        "figures": {name: b64encode(png).decode() for name, png in figures.items()},
    }
    if winner := result.winner:
        page |= {
            "title": headline(result, winner),
            "lines": [settings_line(winner.trial.proposal.params), winner_line(winner)],
            "domains": domain_table(winner),
            "distances": winner.distances and distance_table(winner),
        }
    return _TEMPLATES.get_template("summary.html").render(page)
