# Made-up data, so nothing is downloaded. Domains of one world share their tastes; the stranger
# has other tastes on the same user and item ids.
data:
  source: synthetic
  domains:
    target: {rows: 20000, world: a}
    helper: {rows: 40000, world: a}
    stranger: {rows: 200000, world: b}

model:
  backbone: mmoe

selection:
  method: sdsp
  gamma: 1e-4
  prototypes: 10
  # Small data peaks early, so selection starts early and comes often.
  warmup: 1
  interval: 1

training:
  learning_rate: 0.01
  batch_size: 1024
  max_epochs: 20

oracle:
  folds: 4
  seeds: 4

search:
  trials: 12
  finalists: 0
  prune_after: 3
  space:
    selection.gamma: {low: 1e-5, high: 1e-3, log: true}
    training.learning_rate: {low: 1e-3, high: 3e-2, log: true}
    selection.prototypes: [5, 10, 20]
    training.batch_size: [1024, 2048, 4096]
    model.experts: [3, 4, 6]
