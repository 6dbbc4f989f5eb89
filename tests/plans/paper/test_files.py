import io

import pandas as pd
import pytest
from exhibits import exhibit_here
from support import ODD_DOMAINS, domains_of

from sdsp.api.report import write_report
from sdsp.plans.paper.files import files_of

ONE_EACH = {"reproduce.seeds": 2, "reproduce.rates": [0.1, 0.2], "model.backbone": "ple"}


def level(config, domain, split):
    return 0.7 + 0.1 * (config["selection.method"] == "sdsp")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "domains", "trials"),
    [
        *((name, ODD_DOMAINS, None) for name in ("figure3", "figure4")),
        *((name, "ab", 1) for name in ("figure3", "figure4", "figure5", "figure6")),
        ("figure5", "abcde", None),
        ("figure6", "abcdefghi", None),
    ],
)
def test_a_figure_is_drawn_for_any_domains_and_when_unfinished(tmp_path, name, domains, trials):
    keys = ONE_EACH | domains_of(domains, rows=100) | {"reproduce.rates": []}
    keys |= {"model.backbone": "mmoe"} if name == "figure6" else {}
    result = exhibit_here(tmp_path, name, level, keys, trials)
    files = files_of(result)
    assert files[f"{name}.png"].startswith(b"\x89PNG")
    assert files[f"{name}.pdf"].startswith(b"%PDF")
    assert b"/Type3" not in files[f"{name}.pdf"]
    assert len(pd.read_csv(io.BytesIO(files[f"{name}.csv"]))) == len(result.numbers)
    assert ("Unfinished" in files[f"{name}.md"].decode()) == bool(trials)


def test_names_stay_text_and_published_values_say_so(tmp_path):
    keys = ONE_EACH | domains_of(ODD_DOMAINS) | {"reproduce.published": "douban"}
    result = exhibit_here(tmp_path, "table2", level, keys | {"reproduce.seeds": 3})
    files = {name.partition(".")[2]: text.decode() for name, text in files_of(result).items()}
    assert "<b>" not in files["md"] + files["tex"] + write_report([result]).path.read_text("utf-8")
    assert "AUC as published (not comparable)" in files["md"]
    assert r"\$a\textasciicircum \$" in files["tex"]
    assert r"a\_b" in files["tex"]
    assert files["tex"].count("$^{*}$") == 4 + 1  # the caption explains it
    rows = [line for line in files["tex"].splitlines() if line.endswith(r"\\")]
    assert (len(rows), len({row.count(" & ") for row in rows})) == (4, 1)
    assert "'=1+1" in files_of(result)["table2.csv"].decode()
