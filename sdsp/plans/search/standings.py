"""A winner's comparison with its rivals, as sentences and as figures."""

import math
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from sdsp.ledger.comparison import Comparison, Entry, Standing
from sdsp.ledger.records import PlanRecord
from sdsp.protocols.rival import FRESH, HELD_OUT
from sdsp.render.text import score
from sdsp.wording import amount, listed

FIGURES = ["score", "gain", "low", "high"]
COLUMNS = ["model", "split", "metric", "domain", *FIGURES]


@dataclass(frozen=True)
class Compared:
    """Validation rows say who is ahead, by the plan's headline. Test rows only report."""

    stored: Comparison
    plan: PlanRecord

    @property
    def entries(self) -> dict[str, Entry]:
        return {"winner": self.stored.winner, **self.stored.rivals}

    def standing(self, entry: Entry, split: str = "validation") -> Standing:
        return entry.splits[split].overall[self.plan.headline]

    @property
    def doubts(self) -> list[str]:
        """The baseline that is furthest ahead comes first."""
        found = []
        for entry in self._baselines(-1):
            validation, test = (self.standing(entry, split) for split in HELD_OUT)
            found.append(
                f"A baseline beats the winner: with {entry.label}, the validation {self._measure} "
                f"is {score(validation.score)} against the winner's "
                f"{score(self.standing(self.stored.winner).score)}. The winner's gain is "
                f"{gain_text(validation)} on validation rows and {gain_text(test)} on test rows."
            )
        return found

    @property
    def findings(self) -> list[str]:
        found = []
        if beaten := self._gains(+1):
            found.append(f"In {self._measure}, the winner is ahead of {beaten}.")
        if level := self._gains(0):
            found.append(f"The winner's gain in {self._measure} is undecided against {level}.")
        if fresh := self.stored.rivals.get(FRESH):
            found.append(self._worth_of(fresh))
        return found

    def _worth_of(self, fresh: Entry) -> str:
        standings = [self.standing(fresh, split) for split in HELD_OUT]
        validation, test = (gain_text(replace(s, gain=s.gain and -s.gain)) for s in standings)
        advice = (
            "If you can give the model new events as it serves, set data.refresh to their delay."
            if standings[0].sign < 0
            else "So these rows give no reason to refresh it more often."
        )
        return (
            f"Fresh history (data.refresh=0s) would change the winner's {self._measure} by "
            f"{validation} on validation rows and {test} on test rows. {advice}"
        )

    @property
    def notes(self) -> list[str]:
        found = [
            f"The winner is not compared with {label} ({why}). The same command retries."
            for label, why in self.stored.failures.items()
        ]
        if sampled := [own for own in self.stored.rivals.values() if own.sampled_rows]:
            found.append(
                f"To bound time and memory, {listed([own.label for own in sampled])} got a sample "
                f"of {sampled[0].sampled_rows:,} training rows. The winner had them all."
            )
        return found

    def rows(self) -> list[list[Any]]:
        """With `COLUMNS`. The domain is None for a score over all of them."""
        main, domains, rows = self.plan.task.main_metric, self.plan.data.domains, []
        for name, entry in self.entries.items():
            for split, own in entry.splits.items():
                each: list[tuple[str, str | None, Standing]]
                each = [(metric, None, standing) for metric, standing in own.overall.items()]
                each += [(main, *pair) for pair in zip(domains, own.by_domain, strict=True)]
                rows += [[name, split, *place, *_figures(own).values()] for *place, own in each]
        return rows

    def to_dict(self) -> dict[str, Any]:
        by_domain, domains = f"{self.plan.task.main_metric}_by_domain", self.plan.data.domains
        verdicts = {1: "winner_ahead", 0: "undecided", -1: "winner_behind"}
        return {
            name: {
                "verdict": verdicts[self.standing(entry).sign],
                "sampled_rows": entry.sampled_rows,
                **{
                    split: {metric: _figures(standing) for metric, standing in own.overall.items()}
                    | {by_domain: dict(zip(domains, map(_figures, own.by_domain), strict=True))}
                    for split, own in entry.splits.items()
                },
            }
            for name, entry in self.stored.rivals.items()
        }

    @property
    def _measure(self) -> str:
        return self.plan.task.label_of(self.plan.headline)

    def _baselines(self, sign: int) -> list[Entry]:
        """The strongest first. Any other rival is spoken of by whatever added it."""
        own = (e for name, e in self.stored.rivals.items() if name in self.plan.task.baselines())
        chosen = [entry for entry in own if self.standing(entry).sign == sign]
        return sorted(chosen, key=lambda entry: self.standing(entry).gain or 0)

    def _gains(self, sign: int) -> str:
        def gains(entry: Entry) -> str:
            each = (f"{split} {gain_text(self.standing(entry, split))}" for split in HELD_OUT)
            return f"{entry.label} ({', '.join(each)})"

        return listed(list(map(gains, self._baselines(sign))))


def standings_frame(compared: Compared | None) -> pd.DataFrame:
    rows = compared.rows() if compared else []
    return pd.DataFrame(rows, columns=COLUMNS).astype(dict.fromkeys(FIGURES, float))


def gain_text(standing: Standing) -> str:
    gain, half = (math.nan if own is None else own for own in (standing.gain, standing.half_width))
    return amount(gain, half, signed=True)


def _figures(standing: Standing) -> dict[str, float | None]:
    gain, half = standing.gain, standing.half_width
    ends = (None, None) if gain is None or half is None else (gain - half, gain + half)
    return dict(zip(FIGURES, (standing.score, gain, *ends), strict=True))
