# MovieLens-1M as in the SDSP paper: three age groups, and the defaults of its Table 5.
data:
  source: movielens  # downloaded, unless data.path names ml-1m.zip or its folder

model:
  backbone: mmoe  # or any of docs/backbones.md
  experts: 3
  numbers: false  # the paper keeps age from SAR-Net, AdaSparse, AdaptDHM and M2M

selection:
  method: sdsp
  gamma: 1e-4
  prototypes: 10

training:
  objective: auc  # over all rows, with one checkpoint for all domains, as in the paper
  checkpoint: overall
  learning_rate: 0.01
  batch_size: 4096
  max_epochs: 40

reproduce:
  published: movielens

oracle:
  folds: 0  # every seed is judged on the paper's test rows

search:
  trials: 24
  finalists: 0
  prune_after: 2
  space:
    selection.gamma: {low: 1e-5, high: 1e-3, log: true}
    training.learning_rate: {low: 1e-4, high: 1e-2, log: true}
    selection.prototypes: [5, 10, 15, 20]
    training.batch_size: [1024, 2048, 4096, 8192]
    model.experts: [3, 4, 5, 6]
