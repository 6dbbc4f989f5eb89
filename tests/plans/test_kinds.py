"""What every kind of plan must do. A new kind needs only an entry in `scripted_plans.BY_KIND`."""

import html
import json
import subprocess
import sys
from dataclasses import replace

import pytest
from scripted_plans import BY_KIND
from support import ODD_DOMAINS, TINY, domains_of

import sdsp
from sdsp.ledger.ledger import Ledger
from sdsp.ledger.records import Record
from sdsp.plans.kind import Kind, kind_of
from sdsp.plans.reading import layout_of
from sdsp.render.blocks import Figure, Findings
from sdsp.render.html import Section, html_page
from sdsp.render.markdown import markdown_paragraphs
from sdsp.render.terminal import print_blocks
from sdsp.spec.spec import Spec

DOMAINS = [ODD_DOMAINS[0], "![x](y.png)", "bell\a\x1b[2J"]
SPEC = TINY | domains_of(DOMAINS)
KEYS = ["a", "b", "c"]


@pytest.fixture(scope="module", params=Kind.registry)
def kind(request):
    return request.param


@pytest.fixture(scope="module")
def result(kind, tmp_path_factory):
    """Of a finished plan. Read only."""
    folder = tmp_path_factory.mktemp(kind)
    BY_KIND[kind](folder, SPEC, None)
    return sdsp.status(folder)


def rendered(result, capsys):
    """The page, the Markdown and the terminal's text."""
    blocks = layout_of(result).blocks()
    print_blocks(blocks)
    page = html_page([Section(result.plan.name, blocks, {})])
    return page, "\n\n".join(markdown_paragraphs(blocks)), capsys.readouterr().out


@pytest.mark.slow
def test_it_is_read_as_its_own_result(kind, result):
    assert result.plan.kind == kind
    assert type(result) is kind_of(result.plan).result_class()
    assert 0 < result.counts["complete"] == sum(result.counts.values())
    assert result.findings[: len(result.doubts)] == result.doubts
    assert result.refreshed().to_dict() == result.to_dict()


def test_its_summary_is_json(result):
    printed = json.loads(json.dumps(result.to_dict(), allow_nan=False))
    assert (printed["plan"], printed["domains"]) == (result.plan.name, DOMAINS)
    assert (printed["trials"], printed["findings"]) == (result.counts, result.findings)


def test_each_renderer_shows_its_findings_and_names_stay_text(result, capsys):
    page, markdown, terminal = rendered(result, capsys)
    assert "<b>" not in page + markdown
    assert "![x]" not in markdown
    assert not {"\a", "\x1b"} & set(page + markdown + terminal)
    for text in (html.unescape(page), html.unescape(markdown), terminal):
        assert DOMAINS[0] in text
        for sentence in [layout_of(result).title(), *result.findings, *result.notes]:
            assert sentence.partition("\a")[0] in text
    assert len(terminal.splitlines()) < 60


def test_its_doubts_lead_the_page(result):
    assert isinstance(layout_of(result).blocks()[1], Findings)


def test_each_of_its_figures_has_a_place(result):
    layout = layout_of(result)
    figures = layout.figures()
    assert figures.keys() <= {block.name for block in layout.body() if isinstance(block, Figure)}
    assert all(png.startswith(b"\x89PNG") for png in figures.values())


def test_it_tells_mlflow_what_to_show(result):
    own, parent = kind_of(result.plan), layout_of(result).parent_run(KEYS)
    assert parent.succeeded
    assert parent.files
    assert len({own.name_of(trial).name for trial in result.records}) == len(result.records)
    assert {column.split(".")[0] for column in own.columns(KEYS)} <= {"metrics", "params", "tags"}


def test_it_has_a_model_if_it_says_so(result):
    own = kind_of(result.plan)
    trial = own.model_trial(result.records)
    assert bool(trial) == bool(own.model_priority)
    if trial:
        assert trial.record.state == "complete"
        assert trial.proposal.trial in result.ledger.with_models()
    else:
        with pytest.raises(sdsp.InputError, match="no model"):
            sdsp.load(result.ledger.folder)


def test_it_knows_whether_it_has_all_its_trials(result):
    own, plan = kind_of(result.plan), result.plan
    spec = Spec(plan.settings, plan.space)
    assert own.satisfies(spec, result.records)
    assert not own.satisfies(spec, [])


@pytest.mark.parametrize("state", [None, "interrupted", "failed"], ids=str)
def test_it_can_be_shown_before_any_trial_is_complete(kind, state, tmp_path, capsys):
    BY_KIND[kind](tmp_path, SPEC, 1 if state else 0)
    ledger = Ledger(tmp_path)
    plan, error = ledger.plan(), "Out of <memory>\nTraceback" if state == "failed" else None
    for trial in ledger.trials(plan.name):
        (tmp_path / "trials" / trial.proposal.trial / "record.json").unlink(missing_ok=True)
        ledger.write_record(plan.name, trial.proposal.trial, Record(state, 1, error=error))
    result = sdsp.status(tmp_path)
    json.dumps(result.to_dict(), allow_nan=False)
    for text in rendered(result, capsys):
        assert ("Out of <memory>" in html.unescape(text)) == bool(error)
    layout = layout_of(result)
    layout.figures()
    assert not layout.parent_run(KEYS).succeeded
    assert kind_of(plan).model_trial(result.records) is None


def test_a_kind_from_a_later_release_is_refused_in_plain_words(tmp_path):
    BY_KIND["train"](tmp_path, SPEC, 0)
    ledger = Ledger(tmp_path)
    ledger.write_plan(replace(ledger.plan(), kind="later"))
    with pytest.raises(sdsp.InputError, match="newer sdsp"):
        sdsp.status(tmp_path)


@pytest.mark.slow
def test_finding_the_kinds_loads_no_library_that_scoring_can_do_without():
    code = "import sys; from sdsp.plans.kind import Kind; list(Kind.registry); print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    loaded = {"matplotlib", "mlflow", "optuna", "ray", "scipy.special"} & set(done.stdout.split())
    assert not loaded
