"""From a log to pairs, negatives and batches."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tastes import data_of, pairs_of, ranking_spec, taste_log

import sdsp
from sdsp.spec.loading import load_spec
from sdsp.tasks.ranking.catalogue import NO_NEGATIVE, Catalogue, SeenItems
from sdsp.tasks.ranking.sampler import RankingSampler
from sdsp.tasks.ranking.training import HeldOutItems


def names_in(data):
    """The users, and each domain's items."""
    user, item = data.encoder.schema
    return user.vocabularies[0].values, [own.values for own in item.vocabularies]


@pytest.fixture(scope="module")
def uneven():
    log = taste_log(rows={"book": 30, "film": 12, "song": 3})
    return data_of(ranking_spec(log.sample(frac=0.6, random_state=0)))


def sampler_of(data, included=(True, True, True), seed=1):
    return RankingSampler(Catalogue.of(data), included, 100, 5, 7, np.random.SeedSequence(seed))


def test_each_user_is_split_seventy_ten_twenty():
    rows = sdsp.read(ranking_spec(taste_log(rows={"book": 20, "film": 10})))
    sizes = rows.groupby(["domain", "user", "split"]).size().unstack()
    assert sizes.loc["book"].drop_duplicates().to_numpy().tolist() == [[14, 2, 4]]
    assert sizes.loc["film"].drop_duplicates().to_numpy().tolist() == [[7, 1, 2]]


@pytest.mark.slow
def test_users_with_few_rows_train_on_one_and_share_out_the_rest():
    rows = sdsp.read(ranking_spec(taste_log(users=2000, rows={"one": 1, "three": 3})))
    assert set(rows.split[rows.domain == "one"]) == {"train"}
    shares = rows.split[rows.domain == "three"].value_counts(normalize=True, sort=False)
    assert shares.to_numpy() == pytest.approx([0.7, 0.1, 0.2], abs=0.015)


def test_a_split_by_time_holds_out_each_users_latest():
    log = taste_log().assign(at=lambda log: np.random.default_rng(0).permutation(len(log)))
    rows = sdsp.read(ranking_spec(log, split="time", time="at")).sort_values("at")
    assert rows.split.cat.codes.groupby([rows.domain, rows.user]).is_monotonic_increasing.all()


def test_order_repeats_and_negatives_change_nothing_but_the_seed_does():
    log = taste_log().assign(label=1)
    messy = pd.concat([log, log[:50], log[:7].assign(item=9999, label=0), log[:3].assign(user="")])
    data = data_of(ranking_spec(messy.sample(frac=1, random_state=0)))
    assert data.fingerprint == data_of(ranking_spec(log.drop(columns="label"))).fingerprint
    assert sorted(data.dropped.values()) == [3, 7, 50]
    assert data.fingerprint != data_of(ranking_spec(log, split_seed=2)).fingerprint


def test_results_note_small_catalogues_and_strangers_and_rank_no_row_against_nothing(tmp_path):
    small = taste_log(users=30, items=40, rows={"small": 5}).assign(user=lambda log: log.user + "x")
    all_met = pd.DataFrame(
        [("met", f"u{u}", item) for u in range(20) for item in range(5)], columns=small.columns
    )
    spec = ranking_spec(pd.concat([taste_log(), small, all_met]))
    sdsp.train(spec, "model.backbone=popularity", out=tmp_path, progress=False)
    result = sdsp.status(tmp_path)
    few, strangers = result.to_dict()["notes"]
    assert few.endswith("is 100.0% in small.")
    assert strangers.endswith("another: small.")
    assert list(result.domains.test_hr_at_10.isna()) == [False, False, True, False]


def test_common_users_leaves_out_the_others():
    log = taste_log().query("user != 'u3' or domain == 'book'")
    assert "u3" in names_in(data_of(ranking_spec(log)))[0]
    data = data_of(ranking_spec(log, common_users=True))
    assert "u3" not in names_in(data)[0]
    assert data.dropped == {"of users who are not in every domain": 14}


def test_attributes_are_shared_within_a_domain_and_not_across():
    log = taste_log().assign(kind=lambda log: log.item % 2, tags=lambda log: log.item % 3)
    log["tags"] = log.tags.map({0: "a|b", 1: "b", 2: ""})
    data = data_of(ranking_spec(log, categorical=["user", "kind"], multi_valued={"tags": "|"}))
    meanings = {}
    names = [(d, int(item)) for d, own in enumerate(names_in(data)[1]) for item in own]
    for (domain, item), rows in zip(names, data.attributes.tolist(), strict=True):
        wanted = [("id", item), ("kind", item % 2), *[["a", "b"], ["b"], []][item % 3]]
        for meaning, row in zip(wanted, [row for row in rows if row >= 0], strict=True):
            assert meanings.setdefault((domain, meaning), row) == row
    assert len(set(meanings.values())) == len(meanings)


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"data.item": None}, "data.user and data.item"),
        ({"data.categorical": ["mood"]}, "mood is both"),
        ({"data.numeric": ["mood"]}, "no data.numeric"),
        ({"data.weight": "mood"}, "no data.weight"),
        ({"data.item": "score"}, "Rename yours"),
        ({"data.split": "user"}, "cannot be user"),
        ({"data.label": "clicked"}, "missing: clicked"),
        ({"model.backbone": "mmoe"}, "is for data.task=click"),
        ({"data.task": "click", "model.backbone": "ncf"}, "is for data.task=ranking"),
        ({"search.space.selection.method": ["none", "sdsp"]}, "is for data.task=click"),
        ({"oracle.kind": "mask"}, "is for data.task=click"),
        ({"model.item_ids": False}, "needs items with attributes"),
    ],
)
def test_what_ranking_cannot_do_is_refused(tmp_path, changes, said):
    log = taste_log().assign(mood=lambda log: log.index % 7)
    with pytest.raises(sdsp.InputError, match=said):
        sdsp.train(ranking_spec(log) | changes, out=tmp_path, progress=False)


def test_a_config_means_the_same_when_given_back():
    spec, domains = ranking_spec(taste_log()), ["book", "film"]
    off = {"training.averaging": 0, "training.embedding_l2": None}
    config = load_spec(spec, off).trial_config(domains)
    assert load_spec(spec, trial=config).trial_config(domains) == config


@given(st.sets(st.integers(0, 59)), st.integers(0, 11), st.integers(1, 14), st.integers(0, 99))
def test_negatives_are_distinct_unseen_and_as_many_as_there_are(keys, start, count, seed):
    met, domain = SeenItems(np.array(sorted(keys), np.int64), 12), range(start, 12)
    drawn = met.unseen(np.arange(5), domain, count, np.random.default_rng(seed))
    for user, items in enumerate(drawn.tolist()):
        free = {item for item in domain if user * 12 + item not in keys}
        real = [item for item in items if item != NO_NEGATIVE]
        assert len(real) == len(free & set(real)) == min(count, len(free))


def test_negatives_are_uniform():
    met = SeenItems(np.array([1, 2, 7]), 10)
    drawn = met.unseen(np.zeros(7000, int), range(10), 3, np.random.default_rng(0))
    assert np.bincount(drawn.ravel())[[0, 3, 4, 5, 6, 8, 9]] == pytest.approx(3000, rel=0.05)


def test_the_99_negatives_are_fixed_and_in_no_split(uneven):
    first, again = (HeldOutItems(uneven, Catalogue.of(uneven), "test", 0, 0) for _ in range(2))
    assert np.array_equal(first.negatives, again.negatives)
    each = zip(first.users.tolist(), first.negatives.tolist(), strict=True)
    drawn = {(user, item) for user, items in each for item in items}
    assert len(drawn) == 99 * len(first.users)
    assert not drawn & pairs_of(uneven, "train", "validation", "test")


def test_validation_negatives_do_not_depend_on_the_test_rows(tmp_path):
    def negatives(test):
        test.to_csv(tmp_path / "test.csv")
        files = {"split": "files", "validation": "val.csv", "test": "test.csv"}
        data = data_of(ranking_spec(tmp_path / "train.csv", **files))
        drawn = HeldOutItems(data, Catalogue.of(data), "validation", 1, 0).negatives
        return np.concatenate(names_in(data)[1])[drawn]

    log = taste_log()
    train, validation, test = (log[log.index % 3 == part] for part in range(3))
    train.to_csv(tmp_path / "train.csv")
    validation.to_csv(tmp_path / "val.csv")
    others = pd.concat([test.assign(item=test.item + 1000), test.assign(user="a")])
    assert np.array_equal(negatives(test), negatives(others))


def history_pairs(users, histories):
    owners = np.tile(np.arange(len(users)), len(histories.lengths)).repeat(
        histories.lengths.ravel()
    )
    return list(zip(owners.tolist(), users[owners].tolist(), histories.items.tolist(), strict=True))


def test_no_held_out_item_reaches_a_history(uneven):
    catalogue, train = Catalogue.of(uneven), pairs_of(uneven, "train")
    assert not train & pairs_of(uneven, "validation", "test")
    everyone = np.arange(catalogue.user_count)
    whole = history_pairs(everyone, catalogue.histories(everyone, 1000, np.ones(3, bool)))
    assert {(user, item) for _, user, item in whole} == train

    sampler = sampler_of(uneven)
    for turn in sampler.take(2 * sampler.steps_per_epoch):
        history = history_pairs(turn.users, turn.histories)
        assert len(set(history)) == len(history) > 0
        assert {(user, item) for _, user, item in history} <= train
        candidates = set(zip(turn.groups.tolist(), turn.candidates[0].tolist(), strict=True))
        assert not candidates & {(group, item) for group, _, item in history}


def epoch_of(sampler):
    return [
        (user, *pair)
        for turn in sampler.take(sampler.steps_per_epoch)
        for user, pair in zip(
            turn.users[turn.groups].tolist(), turn.candidates.T.tolist(), strict=True
        )
    ]


def test_an_epoch_has_each_positive_once_with_a_new_negative(uneven):
    sampler, train = sampler_of(uneven), pairs_of(uneven, "train")
    first, second = epoch_of(sampler), epoch_of(sampler)
    domain = np.repeat(range(3), Catalogue.of(uneven).sizes)
    for epoch in (first, second):
        assert Counter((user, positive) for user, positive, _ in epoch) == Counter(train)
        assert not train & {(user, negative) for user, _, negative in epoch}
        assert all(domain[positive] == domain[negative] for _, positive, negative in epoch)
    assert len(set(first) & set(second)) < 0.03 * len(first)


def test_a_domain_that_is_left_out_gives_no_turn_and_no_history(uneven):
    sampler = sampler_of(uneven, (True, False, True))
    turns = list(sampler.take(sampler.steps_per_epoch))
    assert {turn.domain for turn in turns} == {0, 2}
    assert not any(turn.histories.lengths[1].any() for turn in turns)


@pytest.mark.slow
def test_movielens_genres_share_no_movies(movielens):
    data = sdsp.read("msdcr-movielens", {"data.path": movielens})
    assert list(data.domain.cat.categories) == ["Children's", "Crime", "Horror"]
    assert data.groupby("movie", observed=True).domain.nunique().max() == 1
    assert data.groupby("user").domain.nunique().min() == 3
    assert "4" in set(data.user)  # the README's
    toy_story = data[data.movie == "1"].iloc[0]
    assert (toy_story.domain, toy_story.decade) == ("Children's", "1990s")
    with pytest.raises(sdsp.InputError, match="Did you mean Horror"):
        sdsp.read("msdcr-movielens", {"data.path": movielens, "data.genres": ["Crime", "Horor"]})
