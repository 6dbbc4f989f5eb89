"""An epoch with validation against the same models in torch-rechub, on one thread.

Its trainer gets whole batches indexed from tensors, far quicker than its own row-by-row loader.
Each domain is one of its tasks. MMOE and PLE have no batch norm in sdsp, so theirs are removed.
"""

import os

os.environ["TQDM_DISABLE"] = "1"

import statistics
import time

import torch
from common import epoch_seconds, parser, spread
from torch_rechub.basic.features import DenseFeature, SparseFeature
from torch_rechub.models.multi_task import MMOE, PLE, SharedBottom
from torch_rechub.trainers import CTRTrainer

from sdsp.data.loading import load_dataset
from sdsp.spec.loading import load_spec

options = parser(__doc__)
options.add_argument("--rounds", type=int, default=3)
arguments = options.parse_args()
spec = {"data.source": "movielens", "data.path": arguments.data, "training.learning_rate": 0.01}
data, EPOCHS = load_dataset(load_spec(spec).settings()), 3
TASKS, TOWERS, EXPERT = ["classification"] * 3, [{"dims": [8]}] * 3, {"dims": [16]}
MODELS = {
    "mmoe": lambda features: MMOE(features, TASKS, 3, EXPERT, TOWERS),
    "ple": lambda features: PLE(features, TASKS, 1, 2, 3, EXPERT, TOWERS),
    "shared-bottom": lambda features: SharedBottom(features, TASKS, {"dims": [128]}, TOWERS),
}


class OwnTask(torch.nn.Module):
    def __init__(self, name: str) -> None:
        super().__init__()
        sizes = enumerate(data.encoder.schema.table_sizes)
        features = [SparseFeature(f"id{field}", size, 16) for field, size in sizes]
        self.tasks = MODELS[name]([*features, DenseFeature("age")])
        for module in list(self.modules()) if name != "shared-bottom" else ():
            for key, layer in module.named_children():
                if isinstance(layer, torch.nn.BatchNorm1d):
                    setattr(module, key, torch.nn.Identity())

    def forward(self, columns: dict) -> torch.Tensor:
        return self.tasks(columns).gather(1, columns["domain"][:, None]).flatten()


class Batches:
    def __init__(self, name: str) -> None:
        rows, self.labels = data.splits[name].rows, torch.tensor(data.splits[name].labels)
        self.columns = {f"id{k}": torch.tensor(ids).long() for k, ids in enumerate(rows.ids.T)}
        self.columns["age"] = torch.tensor(rows.numbers[:, 0])
        self.columns["domain"] = torch.repeat_interleave(torch.tensor(rows.counts))

    def __iter__(self):
        for rows in torch.randperm(len(self.labels)).split(4096):
            yield {name: column[rows] for name, column in self.columns.items()}, self.labels[rows]


def their_epoch(name: str) -> float:
    trainer = CTRTrainer(OwnTask(name), optimizer_params={"lr": 0.01, "weight_decay": 1e-5})
    train, validation, each = Batches("train"), Batches("validation"), []
    for _ in range(EPOCHS):
        began = time.perf_counter()
        trainer.train_one_epoch(train)
        assert trainer.evaluate(trainer.model, validation) > 0.75
        each.append(time.perf_counter() - began)
    return statistics.median(each)


torch.set_num_threads(1)
for name in MODELS:
    ours = spec | {"model.backbone": name, "selection.method": "none"}
    pairs = [
        (their_epoch(name), epoch_seconds(ours, data, EPOCHS)) for _ in range(arguments.rounds)
    ]
    theirs, own = map(statistics.median, zip(*pairs, strict=True))
    print(f"| {name} | {theirs:.2f} s | {own:.2f} s | {spread([a / b for a, b in pairs])} |")
