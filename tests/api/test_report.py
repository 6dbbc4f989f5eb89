import shutil

import pytest
from commands import invoke
from scripted_plans import oracle_here, play, scripted_skill, searching
from support import ODD_DOMAINS, TINY

import sdsp


@pytest.mark.slow
def test_the_page_stands_alone_and_leads_with_what_the_terminal_prints(measured, page, tmp_path):
    from playwright.sync_api import expect

    folder, printed, _ = measured
    done = invoke("report", folder, "--out", tmp_path / "alone.html")
    page.goto((tmp_path / "alone.html").as_uri())
    expect(page.locator("h1 + ul > li")).to_have_text(printed["findings"])
    expect(page.locator("h1 + ul")).to_be_in_viewport()
    assert all(finding in done.stdout for finding in printed["findings"])
    widths = page.locator("img").evaluate_all("images => images.map(i => i.naturalWidth)")
    assert len(widths) == 4
    assert min(widths) > 500
    assert page.locator("b, script, link").count() == 0
    expect(page.get_by_role("cell", name=ODD_DOMAINS[0], exact=True).first).to_be_visible()


@pytest.mark.slow
def test_it_covers_every_plan_of_a_moved_folder_or_the_one_named(tmp_path):
    with searching(tmp_path / "here", TINY) as plan:
        play(plan)
    oracle_here(tmp_path / "here", TINY | {"oracle.seeds": 2}, scripted_skill(lambda *_: 1))
    folder = shutil.move(tmp_path / "here", tmp_path / "there")
    written = sdsp.report(folder)
    assert (written.path, list(written.results)) == (
        folder / "report.html",
        ["oracle-data", "sweep"],
    )
    assert written.path.read_text("utf-8").count("<h1>") == 2
    assert list(sdsp.report(folder, plan="sweep").results) == ["sweep"]
    with pytest.raises(sdsp.InputError, match=r"does not end in \.html"):
        sdsp.report(folder, out=folder / "sdsp.json")
    next(folder.glob("data/*/test.safetensors")).write_bytes(b"cut")
    with pytest.raises(sdsp.InputError, match="damaged"):
        sdsp.report(folder)
