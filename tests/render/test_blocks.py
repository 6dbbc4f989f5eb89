from sdsp.render.blocks import Figure, Findings, Table, Text, aside
from sdsp.render.html import Section, html_page
from sdsp.render.markdown import markdown_paragraphs
from sdsp.render.terminal import print_blocks

BLOCKS = [
    Text("TITLE", "title"),
    Findings(["DOUBT"], ["FINDING"]),
    Text("NOTE", "note"),
    Table([["HEADER"], ["FIRST"], ["SECOND"]], most=1),
    aside("ASIDE"),
    Figure("DRAWN.png"),
    Figure("ABSENT.png"),
]
WORDS = "TITLE DOUBT FINDING NOTE HEADER FIRST SECOND ASIDE DRAWN ABSENT"


def in_order(text):
    return " ".join(sorted(filter(text.__contains__, WORDS.split()), key=text.index))


def test_the_page_shows_every_block_that_has_content():
    page = html_page([Section("plan", BLOCKS, {"DRAWN.png": b"png"})])
    assert in_order(page) == WORDS.removesuffix(" ABSENT")


def test_the_terminal_is_short_and_ends_on_the_findings(capsys):
    print_blocks(BLOCKS)
    assert in_order(capsys.readouterr().out) == "DOUBT TITLE HEADER FIRST FINDING NOTE"


def test_markdown_is_short_and_begins_with_the_doubts():
    assert in_order("".join(markdown_paragraphs(BLOCKS))) == "DOUBT TITLE FINDING HEADER FIRST NOTE"
