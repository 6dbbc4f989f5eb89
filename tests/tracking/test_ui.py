"""The real MLflow UI in a real browser."""

import json

import pytest
from commands import mlflow_runs, store_of
from support import TINY

import sdsp

pytestmark = [pytest.mark.slow, pytest.mark.mlflow_in_process]


def test_the_printed_links_show_the_winner_first(swept, page):
    from playwright.sync_api import expect

    folder, printed = swept
    best = printed["best"]
    with sdsp.ui(folder, port=0) as server:
        page.goto(server.url)
        summary = page.frame_locator("iframe").first
        expect(summary.locator("h1")).to_contain_text(f"Winner: trial {best['number']},")
        expect(summary.locator("h1")).to_be_in_viewport()
        row = summary.locator("tr", has_text=f"{best['test']['auc_by_domain']['small']:.4f}").first
        expect(row).to_contain_text(", ".join(best["selected"]["small"]))
        widths = summary.locator("img").evaluate_all("images => images.map(i => i.naturalWidth)")
        assert len(widths) == 4
        assert min(widths) > 500
        page.goto(server.links["All trials, best first"])
        first_row = page.locator(".ag-row[row-index='0']").get_by_role("link").first
        expect(first_row).to_have_text(f"trial-{best['number']:03}")
        expect(page.get_by_text("8 matching runs")).to_be_visible()


def test_domain_names_stay_text(tmp_path, page, capsys):
    from playwright.sync_api import expect

    from sdsp.cli.printing import print_result

    names = ["<b>bold</b> | [/red]", "![x](y.png) $a^$", "a/b", "a_b"]
    domains = {name: {"rows": 500, "world": "a"} for name in names}
    print_result(sdsp.train(TINY | {"data.domains": domains}, out=tmp_path))
    printed = capsys.readouterr().out
    with sdsp.ui(tmp_path, port=0) as server:
        page.goto(server.url)
        for name in names:
            assert name in printed
            expect(
                page.frame_locator("iframe").first.get_by_text(name, exact=True).first
            ).to_be_visible()
        page.get_by_role("tab", name="Overview").click()
        for name in names:
            expect(page.get_by_role("cell", name=name, exact=True).first).to_be_attached()


def test_an_oracles_parent_run_answers_and_its_children_compare(measured, page):
    from playwright.sync_api import expect

    folder, printed, _ = measured
    with sdsp.ui(folder, port=0) as server:
        page.goto(server.url)
        summary = page.frame_locator("iframe").first
        expect(summary.get_by_text(printed["findings"][0])).to_be_in_viewport()
        for figure in ("distance and transfer", "masks"):
            assert summary.get_by_alt_text(figure).evaluate("image => image.naturalWidth") > 500
        table = summary.locator("table", has_text="oracle set").first
        for heading in ("learned set", "learned AUC", "oracle AUC", "regret"):
            expect(table.get_by_role("columnheader", name=heading)).to_be_attached()
        own = printed["by_domain"]["a/b"]
        expect(table.locator("tr").nth(2)).to_contain_text(f"{own['best_auc']:.4f}")
        for name in ("transfer_leave_one_out.csv", "transfer_shapley.csv", "distances.csv"):
            expect(page.get_by_text(name).first).to_be_attached()
        page.get_by_role("tab", name="Overview").click()
        expect(page.get_by_text(printed["findings"][0])).to_be_attached()

        page.goto(server.links["All trials, by subset"])
        expect(page.get_by_text("17 matching runs")).to_be_visible()
        _, parent, children = mlflow_runs(store_of(folder))
        pair = [
            run
            for run in children
            if run.info.run_name in ("learned, seed 1", "data {a/b}, seed 1")
        ]
        runs = json.dumps([run.info.run_id for run in pair])
        base = server.url.partition("#")[0]
        page.goto(f'{base}#/compare-runs?runs={runs}&experiments=["{parent.info.experiment_id}"]')
        expect(page.get_by_role("row", name="kind learned data")).to_be_attached()
        expect(page.get_by_role("row", name="selection.method sdsp none")).to_be_attached()
        expect(page.get_by_text("selection.json")).to_be_attached()
        assert all(
            {"judged_auc.a_b.1", "validation_auc/a_b.1"} < run.data.metrics.keys() for run in pair
        )
