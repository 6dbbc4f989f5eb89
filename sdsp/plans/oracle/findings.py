"""What an oracle measured, in plain sentences."""

from collections import Counter
from math import ceil

import numpy as np

from sdsp.config import Settings
from sdsp.plans.oracle.best_subsets import LearnedSubsets
from sdsp.plans.oracle.tables import OracleTables
from sdsp.plans.oracle.transfer import HEADLINE
from sdsp.stats.agreement import can_beat_chance
from sdsp.stats.intervals import ERROR_RATE
from sdsp.stats.verdicts import VERDICTS
from sdsp.wording import amount, count_of, listed, measure_name, method_name

_MOST_SOURCES_NAMED = 3
_MOST_DOMAINS_NAMED = 12
_COUNTED = {"helps": "helpful", "hurts": "harmful"}
_ANY_NUMBER_OF_SEEDS = 10**6


def oracle_findings(tables: OracleTables, settings: Settings) -> list[str]:
    found: list[str | None] = [*_about_domains(tables), _verdict_counts(tables)]
    if tables.learned:
        method = method_name(settings["selection.method"])
        found += [
            _method_against_sharing(tables.learned, method),
            _choices(tables, tables.learned, method),
        ]
    return [
        sentence
        for sentence in (*found, _agreement(tables), _gates(tables), _power(tables))
        if sentence
    ]


def _about_domains(tables: OracleTables) -> list[str]:
    """With many domains, only those that have the most to gain."""
    quiet = [d for d in tables.contrasts.defined if not _has_news(tables, d)]
    shown = [d for d in range(len(tables.names)) if d not in quiet]
    if len(shown) > _MOST_DOMAINS_NAMED:
        gains = tables.best.over_sharing
        shown.sort(
            key=lambda d: (gains.verdicts[d] != "helps", -np.nan_to_num(gains.estimates.mean[d]))
        )
    sentences = [_about_domain(tables, domain) for domain in shown[:_MOST_DOMAINS_NAMED]]
    rest = len(shown) - len(sentences)
    sentences += [f"The tables cover {count_of(rest, 'more domain')}."] * bool(rest)
    if quiet:
        names = listed(tables.named(quiet), _MOST_SOURCES_NAMED)
        sentences.append(
            f"{_removing(tables).capitalize()} any one domain has no clear effect on {names}, and "
            "no subset clearly beats sharing everything there."
        )
    return sentences


def _has_news(tables: OracleTables, domain: int) -> bool:
    calls = {*tables.transfer.verdicts[domain], tables.best.over_sharing.verdicts[domain]}
    return bool(calls & {"helps", "hurts"})


def _about_domain(tables: OracleTables, domain: int) -> str:
    name = tables.names[domain]
    if domain not in tables.contrasts.defined:
        validated = tables.contrasts.data.rows["validation"][domain] or tables.design.config.folds
        why = tables.task.lack_of_labels if validated else "it has no validation rows"
        why = why.replace("test", tables.contrasts.rows_name)
        label = tables.task.label
        return f"{name} has an undefined {label}, since {why}; it is left out of every average."
    clauses = [
        f"{verb} {sources}"
        for verdict, verb, link in (("helps", "gains", "from"), ("hurts", "loses", "to"))
        if (sources := _sources(tables, domain, verdict, link))
    ]
    if not clauses:
        unsure = "undecided" in tables.transfer.verdicts[domain]
        effect = "no clear effect" if unsure else "only negligible effects"
        clauses = [f"shows {effect} of {_removing(tables)} any one domain"]
    return f"{name} {', but '.join(clauses)}; {_advice(tables, domain)}."


def _sources(tables: OracleTables, domain: int, verdict: str, link: str) -> str:
    """Those with one verdict, the strongest first."""
    effects = tables.transfer
    sources = np.flatnonzero(effects.verdicts[domain] == verdict).tolist()
    sources.sort(key=lambda source: -abs(effects.estimates.mean[domain, source]))
    whose = "" if tables.design.config.kind == "data" else "the experts of "
    parts: list[str] = []
    for source in sources[:_MOST_SOURCES_NAMED]:
        size = effects.text((domain, source), signed=False)
        unit = "" if parts else f" {tables.task.label}"
        parts.append(f"{size}{unit} {link} {whose}{tables.names[source]}")
    if more := len(sources) - len(parts):
        parts.append(f"less {link} {count_of(more, 'other')}")
    return listed(parts)


def _removing(tables: OracleTables) -> str:
    return "dropping" if tables.design.config.kind == "data" else "masking"


def _advice(tables: OracleTables, domain: int) -> str:
    best, gains = tables.best.sets[domain], tables.best.over_sharing
    calls = tables.transfer.verdicts[domain]
    if tables.best.runs[domain] == tables.design.baseline:
        supported = "helps" in calls or "undecided" not in calls
        return "keep sharing everything" if supported else "no subset beat sharing"
    dropped = listed(tables.named(tables.design.everyone - best), _MOST_SOURCES_NAMED)
    joint = tables.design.config.subsets == "joint"
    change = "the best joint mask" if joint else f"{_removing(tables)} {dropped}"
    if gains.verdicts[domain] == "helps":
        return f"{change} beats sharing everything by {gains.text(domain, signed=False)}"
    elsewhere = {
        "hurts": "loses on others ({}), so keep sharing everything",
        "negligible": "is within the margin on others ({}), so keep sharing everything",
    }.get(gains.verdicts[domain], "is undecided on others ({})")
    return f"{change} wins on the rows that chose it, but {elsewhere.format(gains.text(domain))}"


def _verdict_counts(tables: OracleTables) -> str:
    parts = []
    for measure, table in tables.effects.groupby("measure", sort=False):
        counts = Counter(table.verdict)
        calls = ", ".join(
            f"{counts[call]} {_COUNTED.get(call, call)}" for call in VERDICTS if counts[call]
        )
        parts.append(f"{measure_name(measure)} ({calls})")
    return f"The {len(table)} gains of each measure: {listed(parts)}."


def _method_against_sharing(learned: LearnedSubsets, method: str) -> str | None:
    gain = learned.over_sharing[1]
    outcome = {
        "helps": "beats",
        "hurts": "does worse than",
        "negligible": "differs negligibly from",
        "undecided": "is not clearly better or worse than",
    }.get(str(gain.verdicts))
    if not outcome:
        return None
    return f"{method} {outcome} sharing everything: {gain.text()} AUC, averaged over domains."


def _choices(tables: OracleTables, learned: LearnedSubsets, method: str) -> str | None:
    defined, seeds = tables.contrasts.defined, len(learned.choices)
    if not defined:
        return None
    total = seeds * len(defined)
    right = sum(choice[d] == tables.best.sets[d] for choice in learned.choices for d in defined)
    regret = f", for a mean regret of {learned.regret[1].text()} AUC" if learned.regret else ""
    text = (
        f"{method} chose the best subset in {right} of {total} cases (one for each domain and "
        f"seed){regret}."
    )
    # Sharing everything is within reach of any distance.
    partial = [d for d in defined if tables.best.sets[d] != tables.design.everyone]
    if learned.reachable and partial:
        text += (
            f" Where the best subset leaves a domain out, its distances allowed that choice in "
            f"{sum(learned.reachable[d] for d in partial)} of {seeds * len(partial)}."
        )
    if seeds > 1:
        varying = sum(learned.seeds_agreeing[d] < seeds for d in defined)
        text += f" Its choice changed with the seed for {varying} of the {len(defined)} domains."
    return text


def _agreement(tables: OracleTables) -> str | None:
    table = tables.agreement.set_index(["measure", "ranked_by"])
    if (HEADLINE, "distance") not in table.index:
        too_few = len(tables.names) == 2 and tables.distances is not None
        return "With two domains there is no ranking to compare." if too_few else None

    def share(measure: str, ranker: str) -> str:
        return f"{table.agreement[measure, ranker]:.0%}"

    def verdict(measure: str) -> str:
        learned, by_size = table.loc[measure, "distance"], table.loc[measure, "size"]
        if learned.p_value > ERROR_RATE:
            return f"no better than chance can explain (p = {learned.p_value:.2g})"
        text = f"better than chance (p = {learned.p_value:.2g})"
        return text if learned.agreement > by_size.agreement else f"{text}, but no better than size"

    facts = (
        f"a run orders {share(HEADLINE, 'distance')} of pairs of sources as their leave-one-out "
        f"gains do (the mean distance of all runs, {share(HEADLINE, 'mean_distance')}), against "
        f'50% by chance and {share(HEADLINE, "size")} by the rule "the larger domain helps more".'
    )
    if not can_beat_chance(len(tables.names)):
        return f"Three domains are too few to tell if the learned distance is right: {facts}"
    text = f"The learned distance agrees with the oracle {verdict(HEADLINE)}: {facts}"
    if ("pairwise", "distance") in table.index:
        text += (
            f" On pairwise gains it does {verdict('pairwise')}: {share('pairwise', 'distance')}, "
            f"against {share('pairwise', 'size')} by size."
        )
    return text


def _gates(tables: OracleTables) -> str | None:
    if tables.gates is None:
        return None
    low, high = np.nanmin(tables.gates), np.nanmax(tables.gates)
    text = f"The mean learned gates run from {low:.2f} to {high:.2f}; they begin near 0.50."
    table = tables.agreement.set_index(["measure", "ranked_by"])
    if (HEADLINE, "gate") in table.index:
        text += (
            f" They order {table.agreement[HEADLINE, 'gate']:.0%} of pairs of sources as their "
            "leave-one-out gains do, against 50% by chance."
        )
    return text


def _power(tables: OracleTables) -> str | None:
    estimates = tables.transfer.estimates
    if not (now := estimates.typically_detectable()):
        return None
    floor = estimates.typically_detectable(_ANY_NUMBER_OF_SEEDS) or 0
    text = f"This run could detect a gain of {amount(now)} for the median pair of domains."
    if tables.design.config.folds:  # further seeds judge the same rows, which this does not know
        return text
    halfway = ceil((now + floor) / 2 * 10**4) / 10**4
    if (seeds := estimates.seeds_needed(halfway)) and seeds > estimates.seeds:
        text += f" With {seeds} seeds it would detect {amount(halfway)}."
    if round(floor, 4):
        text += f" Below {amount(floor)} it takes more test users, not more seeds."
    return text
