"""A figure or a table of a paper as blocks."""

from collections.abc import Iterator

from sdsp.plans.layout import Layout, ParentRun
from sdsp.plans.paper.files import files_of, pictures_of, table_of
from sdsp.plans.paper.result import ExhibitResult
from sdsp.render.blocks import Block, Figure, Table, aside


class ExhibitLayout(Layout[ExhibitResult]):
    def title(self) -> str:
        return self.result.title

    def body(self) -> Iterator[Block]:
        yield Figure(f"{self.result.plan.name}.png")
        yield Table(table_of(self.result))
        yield aside(self.result.caption)

    def figures(self) -> dict[str, bytes]:
        return pictures_of(self.result)

    def parent_run(self, domain_keys: list[str]) -> ParentRun:
        tags = {"kind": "reproduce", "shows": self.result.shows}
        return ParentRun(not self.result.untrained, files_of(self.result), tags)
