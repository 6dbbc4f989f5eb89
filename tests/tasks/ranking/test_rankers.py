"""The models against their equations, and the task that trains and scores them."""

import math
from dataclasses import replace

import numpy as np
import pytest
import torch
from support import untimed
from tastes import config_of, data_of, ranking_spec, taste_log, trained
from torch.nn.functional import cross_entropy

from sdsp.models.rankers import Ranker
from sdsp.models.rankers.msdcr import Msdcr, MsdcrConfig
from sdsp.models.rankers.ranker import RankerShape, Users
from sdsp.operators.compiling import compiled
from sdsp.operators.pooling import pool_views
from sdsp.protocols.metric import ScoredRows
from sdsp.protocols.task import tasks
from sdsp.tasks.ranking import scoring
from sdsp.tasks.ranking.catalogue import Catalogue
from sdsp.tasks.ranking.scoring import DomainScoring
from sdsp.training import approximations
from sdsp.training.loop import Training
from sdsp.training.results import Scores

ABLATIONS = ("no_specific", "no_invariant", "no_separation", "no_enhancement", "single_target")
MODELS = [
    *({"model.backbone": name} for name in Ranker.registry),
    *({"model.ablation": name} for name in ABLATIONS),
    {"model.gated_aspects": True, "model.fusion": "tanh", "model.dropout": 0.2},
    {"model.item_ids": False, "data.categorical": ["taste"], "model.adversary": "paper"},
]
LENGTHS = np.array([[3, 0, 1, 4], [2, 5, 0, 1], [1, 1, 2, 0]])


@pytest.fixture(scope="module")
def spec():
    return ranking_spec(taste_log().assign(taste=lambda log: log.item % 4))


def training_of(spec):
    return Training(config_of(spec), data_of(spec), torch.device("cpu"))


def msdcr(domains=3, **options):
    torch.manual_seed(0)
    stock = RankerShape(domains, 5, np.arange(9)[:, None], np.ones(9))
    return Msdcr(MsdcrConfig(**options), stock)


def users_of(width):
    return Users(torch.randn(4, width), torch.randn(LENGTHS.sum(), width), LENGTHS)


def test_the_size_is_that_of_the_equations():
    model = msdcr(2, residual=False)
    assert sum(own.numel() for own in model.parameters()) - model.features.table.numel() == 415_238


def test_preferences_follow_the_equations_user_by_user():
    (encoders,) = msdcr(embedding_width=6, aspects=3, residual=False).eval().encoders
    for weight in encoders.parameters():
        torch.nn.init.normal_(weight, std=0.5)
    users, domain = users_of(6), 1
    found = encoders(domain, users, [0, 1, 2])
    histories = users.history.split(LENGTHS.ravel().tolist())

    def aspects(encoder, source, user):
        z = histories[source * 4 + user].T
        q, k, v = (weight @ z for weight in encoders.attention[source].weight)
        h = v @ (k.T @ q / math.sqrt(6)).softmax(0)
        joined = torch.cat([h, users.vectors[user, :, None].expand_as(h)])
        columns = []
        for weight, bias, query in zip(
            encoder.weight[0], encoder.bias[0], encoder.queries, strict=True
        ):
            views = (weight @ joined + bias[:, None]).sigmoid()
            columns.append(views @ (query @ views).softmax(0))
        return torch.stack(columns, 1)

    own = encoders.enhancement
    for user in range(4):
        specific = [aspects(encoders.specific, source, user) for source in range(3)]
        mine, passed = specific[domain], []
        for source, other in enumerate(specific):
            compared = torch.cat([mine * other, mine - other])
            gate = (own.gate[source] @ compared + own.gate_bias[source, 0].T).sigmoid()
            passed.append(mine if source == domain else gate * other)
            gives = source != domain and LENGTHS[source, user]
            expected = gate.mean() if gives else torch.tensor(math.nan)
            torch.testing.assert_close(found.gates[source, user], expected, equal_nan=True)
        enhanced = (own.fusion[domain] @ torch.cat(passed) + own.fusion_bias[domain].T).sigmoid()
        invariant = aspects(encoders.invariant, domain, user)
        torch.testing.assert_close(
            found.terms[user], torch.cat([enhanced.T, invariant.T]).flatten()
        )


@pytest.mark.parametrize(
    ("adversary", "encoder", "judge", "trained_part", "sign"),
    [
        ("paper", "specific", "separator", "specific", 1),
        ("paper", "specific", "separator", "separator", -1),
        ("paper", "invariant", "aligner", "invariant", -1),
        ("paper", "invariant", "aligner", "aligner", 1),
        ("cooperative", "specific", "separator", "separator", 1),
    ],
)
def test_each_side_follows_or_opposes_its_cross_entropy(
    adversary, encoder, judge, trained_part, sign
):
    weights = {"separation_weight": 0.3, "alignment_weight": 0.7}
    (encoders,) = msdcr(embedding_width=6, aspects=3, adversary=adversary, **weights).encoders
    users, parts = users_of(6), dict(encoders.named_children())
    histories = users.history.split(LENGTHS.sum(1).tolist())
    items = torch.cat(
        [f(*own) for f, *own in zip(encoders.attention, histories, LENGTHS, strict=True)]
    )
    preferences = parts[encoder](items, users.vectors, LENGTHS)[torch.tensor(LENGTHS > 0)]
    plain = cross_entropy(
        parts[judge].layers(preferences.flatten(1)), torch.tensor(LENGTHS.nonzero()[0])
    )

    own = list(parts[trained_part].parameters())
    found = torch.autograd.grad(encoders(0, users, [0, 1, 2]).loss, own)
    factor = sign * (0.3 if judge == "separator" else 0.7)
    for actual, expected in zip(found, torch.autograd.grad(plain, own), strict=True):
        assert expected.abs().max() > 1e-4
        torch.testing.assert_close(actual, factor * expected, atol=1e-7, rtol=1e-4)


@pytest.mark.parametrize(("adversary", "climbs"), [("paper", True), ("capped", False)])
def test_a_capped_adversary_stops_climbing_past_chance(adversary, climbs):
    separator = msdcr(embedding_width=6, aspects=3, adversary=adversary).encoders[0].separator
    separator.layers[2].bias.data[2] = 5  # it guesses a domain that no one is from
    loss = separator(torch.rand(3, 4, 3, 6), LENGTHS * [[1], [1], [0]], [0, 1, 2])
    assert torch.autograd.grad(loss, separator.layers[2].bias)[0].any() == climbs


def test_each_ablation_lacks_its_parts():
    def parts(ablation):
        return {name for name, _ in msdcr(ablation=ablation).encoders[0].named_children()}

    assert {name: parts("none") - parts(name) for name in ABLATIONS} == {
        "no_specific": {"specific", "enhancement", "separator"},
        "no_invariant": {"invariant", "aligner"},
        "no_separation": {"separator"},
        "no_enhancement": {"enhancement"},
        "single_target": set(),
    }


@pytest.mark.parametrize(
    ("changes", "shares"),
    [
        ({}, True),
        ({"model.backbone": "conet"}, True),
        ({"model.backbone": "ncf"}, False),
        ({"model.ablation": "single_target"}, False),
    ],
    ids=str,
)
def test_which_models_train_a_weight_from_two_domains(spec, changes, shares):
    training = training_of(spec | changes)
    weights, moved = list(training.network.parameters()), []
    for batch in training.task.batches(2):
        loss, _ = training.task.loss(batch)
        gradients = torch.autograd.grad(loss, weights, materialize_grads=True)
        moved.append(torch.cat([own.flatten() != 0 for own in gradients]))
    assert (moved[0] & moved[1]).any() == shares


@pytest.mark.parametrize("spread", [1, 30])
def test_compiled_pooling_is_the_plain_one(spread):
    torch.manual_seed(0)
    given = [(torch.randn(n, 3, 5) * spread).requires_grad_() for n in (LENGTHS.sum(), 4)]
    given.append(torch.randn(3, 5, requires_grad=True))
    pull, results = torch.randn(LENGTHS.size, 3, 5), []
    for wanted in (False, True):
        with compiled(wanted):
            pooled = pool_views(*given, LENGTHS)
            results.append([pooled, *torch.autograd.grad(pooled, given, pull)])
    torch.testing.assert_close(*results)


@pytest.mark.parametrize("changes", MODELS, ids=str)
def test_scores_do_not_depend_on_the_batch(spec, changes):
    training = training_of(spec | changes)
    training.train_steps(4)
    scoring = DomainScoring(training.network, Catalogue.of(data_of(spec | changes)), 1)
    items = np.array(scoring.items)

    def scores(*users):
        with torch.no_grad():
            (block,), place = scoring.blocks(np.array(users)), np.array([users.index(7)])
            every = scoring.unseen(block, np.arange(len(users)), scoring.items)[place]
            return every, scoring.pairs(block, place, items[None])

    (alone, paired), (among, _) = scores(7), scores(90, 3, 7, 41)
    assert paired.std() > 1e-4
    np.testing.assert_allclose(alone, among, atol=1e-5)
    unseen = np.isfinite(alone)
    np.testing.assert_allclose(alone[unseen], paired[unseen], atol=1e-5)


def test_preferences_are_computed_once_for_each_user(spec, monkeypatch):
    training, asked = training_of(spec), []
    preferences = training.network.preferences

    def counted(domain, users):
        asked.append(len(users.vectors))
        return preferences(domain, users)

    monkeypatch.setattr(training.network, "preferences", counted)
    scores, ranks = training.evaluate("test")
    assert scores.overall["full_hr_at_10"] is not None
    assert sum(asked) == 2 * 120 < len(ranks)


def test_metrics_by_hand():
    rows = ScoredRows(np.ones(5), np.array([1, 3, 7, 11, 10]))
    scores = Scores.of(tasks()["ranking"].metrics.values(), rows, [4, 0, 1])
    assert scores.by_domain["hr_at_5"] == [0.5, None, 0]
    assert scores.by_domain["ndcg_at_10"][0] == pytest.approx((1 + 1 / 2 + 1 / 3) / 4)
    assert scores.overall["hr_at_10"] == (0.75 + 1) / 2


@pytest.mark.slow
def test_random_scores_are_at_chance_and_ties_count_against(monkeypatch):
    spec = ranking_spec(taste_log(users=1000, items=240)) | {"model.backbone": "popularity"}
    training = training_of(spec | {"training.catalogue_users": 1000})
    torch.manual_seed(0)
    monkeypatch.setattr(training.network, "score", lambda _, u, i: torch.rand_like(u + i)[..., 0])
    found = training.evaluate("test")[0].overall
    assert found["hr_at_10"] == pytest.approx(0.1, abs=0.012)
    assert found["ndcg_at_10"] == pytest.approx(0.045, abs=0.006)
    assert found["full_hr_at_10"] == pytest.approx(10 / (240 - 12 + 1), abs=0.008)
    monkeypatch.setattr(training.network, "score", lambda _, u, i: (u + i)[..., 0] * 0)
    assert set(training.evaluate("test")[0].overall.values()) == {0}


def test_full_ranks_are_those_of_counting_by_hand(monkeypatch):
    monkeypatch.setattr(scoring, "_ITEMS_AT_ONCE", 7)
    log = taste_log().sample(frac=0.7, random_state=0)
    spec = ranking_spec(log) | {"model.backbone": "popularity", "training.domains": ["film"]}
    data = data_of(spec)
    train, test = (data.splits[name].only([False, True]).rows.ids for name in ("train", "test"))
    seen = np.concatenate([split.rows.ids for split in data.splits.values()])
    counts, ranks = np.bincount(train[:, 1], minlength=len(data.attributes)), []
    for user, item in test:
        unseen = np.setdiff1d(Catalogue.of(data).domains[1], seen[seen[:, 0] == user, 1])
        ranks.append(1 + (counts[unseen] >= counts[item]).sum())
    expected = np.mean([(rank <= 10) / math.log2(rank + 1) for rank in ranks])
    assert trained(spec)[-1].outcome.test.by_domain["full_ndcg_at_10"] == [
        None,
        pytest.approx(expected),
    ]
    assert expected > 0


@pytest.mark.slow
def test_a_taste_reaches_new_users_of_a_domain_only_from_the_other(tmp_path):
    log = taste_log(users=600, rows={"rich": 4, "sparse": 1}).assign(taste=lambda log: log.item % 4)
    held_out = log[log.domain == "sparse"][300:]
    parts = {
        "train": log.drop(held_out.index),
        "validation": held_out[:100],
        "test": held_out[100:],
    }
    for name, rows in parts.items():
        rows.to_csv(tmp_path / f"{name}.csv", index=False)
    files = {"split": "files", "validation": "validation.csv", "test": "test.csv"}
    spec = ranking_spec(tmp_path / "train.csv", categorical=["taste"], **files)
    spec |= {"training.max_epochs": 6, "training.catalogue_users": 0}

    def hits(changes):
        return trained(spec | changes)[-1].outcome.test.by_domain["hr_at_10"][1]

    across = hits({}), hits({"model.backbone": "conet"})
    alone = hits({"training.domains": ["sparse"]}), hits({"model.backbone": "ncf"})
    assert min(across) > 0.25 > 0.2 > max(alone)


@pytest.mark.slow
def test_a_checkpoint_goes_on_to_the_same_result(spec):
    spec = spec | {
        "training.max_epochs": 3,
        "training.validation_interval": 0.7,
        "model.dropout": 0.1,
    }
    whole = trained(spec, checkpoint_seconds=0)
    rest = trained(spec, checkpoint=whole[1].checkpoint)
    assert untimed(r.validation for r in rest) == untimed(r.validation for r in whole[2:])
    assert rest[-1].outcome == whole[-1].outcome


@pytest.mark.slow
def test_shortcuts_train_much_the_same_model(spec, monkeypatch):
    spec = spec | {"data.categorical": ["taste"], "training.learning_rate": 1e-3}
    plain = trained(spec)[-1]
    for name in ("ROWS_WORTH_COMPILING", "LARGE_TABLE", "_TABLE_ROWS_PER_EXAMPLE"):
        monkeypatch.setattr(approximations, name, 0)
    assert approximations.approximations_on_a_cpu(config_of(spec), data_of(spec)).lazy_rows
    assert trained(spec)[-1].validation.train_loss == pytest.approx(
        plain.validation.train_loss, rel=0.01
    )


def test_a_domain_that_is_left_out_changes_nothing(spec):
    alone = spec | {"training.domains": ["book"]}
    data, config = data_of(alone), config_of(alone)
    ids = data.splits["train"].rows.ids.copy()
    ids[-500:, 1] = ids[-500:, 1][::-1]
    train = replace(data.splits["train"], rows=replace(data.splits["train"].rows, ids=ids))
    other = replace(data, splits=data.splits | {"train": train})
    first, second = (
        list(Training(config, own, torch.device("cpu")).run())[-1] for own in (data, other)
    )
    assert first.outcome == second.outcome


@pytest.mark.parametrize("backbone", Ranker.registry)
def test_rankers_train_on_a_gpu_as_on_a_cpu(spec, backbone, gpu):
    spec = spec | {"model.backbone": backbone, "training.learning_rate": 1e-3}
    losses = [trained(spec, device=device)[-1].validation.train_loss for device in ("cpu", gpu)]
    assert losses[0] == pytest.approx(losses[1], rel=0.02)
