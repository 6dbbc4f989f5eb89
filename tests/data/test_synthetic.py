import pytest
from sklearn.metrics import roc_auc_score
from support import tiny_data, train

from sdsp.data.sources.synthetic import PlantedDomain, Synthetic
from sdsp.serving.model import open_folder


def test_only_domains_of_one_world_agree_on_items():
    worlds = {"a1": "a", "a2": "a", "b": "b", "coin": "noise"}
    rows = Synthetic(domains={k: PlantedDomain(60_000, w) for k, w in worlds.items()}).read()
    agreement = rows.pivot_table("label", "item", "domain").corr()["a1"]
    assert agreement["a2"] > 0.8
    assert agreement[["b", "coin"]].abs().max() < 0.15


@pytest.mark.slow
def test_the_planted_help_and_harm_show_in_training(tmp_path):
    sizes = {"users": 1500, "items": 600}
    fresh = Synthetic(domains={n: PlantedDomain(40_000, "a") for n in "1234"}).read()
    fresh = fresh[fresh.domain == "4"].assign(domain="target")

    def target_auc(others, width=16):
        data = tiny_data({"target": (20_000, "a")} | others, **sizes)
        config = {"selection.method": "none", "training.checkpoint": "per_domain"}
        config |= {"model.embedding_width": width}
        _, last = train(
            data, config | {"training.batch_size": 1024, "training.learning_rate": 0.01}
        )
        for name, content in last.model.items():
            (tmp_path / name).write_bytes(content)
        return roc_auc_score(fresh.label, open_folder(tmp_path).score(fresh))

    helper = {"helper": (40_000, "a")}
    helped = target_auc(helper)
    assert helped > target_auc({"next to nothing": (50, "a")}) + 0.01
    # Wide embeddings have room for a stranger's tastes too.
    assert target_auc(helper, 1) > target_auc(helper | {"stranger": (120_000, "b")}, 1) + 0.01


def test_likeness_is_how_far_tastes_agree():
    domains = {str(like): PlantedDomain(40_000, "a", like) for like in (1, 0.6, 0)}
    rows = Synthetic(domains=domains, users=400, items=400).read()
    alike = rows.pivot_table("label", "user", "domain").corr()["1"]
    assert (alike["0.6"], alike["0"]) == pytest.approx((0.55, 0), abs=0.15)
