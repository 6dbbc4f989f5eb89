"""The real MLflow UI in a real browser."""

import os
import shutil

import pytest
from support import TINY

import sdsp

pytestmark = pytest.mark.slow


@pytest.fixture
def page():
    from playwright.sync_api import expect, sync_playwright

    chromium = shutil.which("chromium") or shutil.which("google-chrome")
    if not chromium and not os.environ.get("CI"):
        pytest.skip("needs chromium on PATH")
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        only_loopback = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        browser = playwright.chromium.launch(executable_path=chromium, args=[only_loopback])
        opened, requested = browser.new_page(viewport={"width": 1600, "height": 1000}), []
        opened.on("request", lambda request: requested.append(request.url))
        yield opened
        assert not [
            url for url in requested if url.startswith("http") and "//127.0.0.1:" not in url
        ]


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
        expect(page.get_by_text("14 matching runs")).to_be_visible()


def test_domain_names_stay_text(tmp_path, page, capsys):
    from playwright.sync_api import expect

    from sdsp.report.terminal import print_result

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
