# MovieLens-1M with the paper's split, features and labels, and the best recipe that we found.
data:
  source: movielens  # downloaded, unless data.path names ml-1m.zip or its folder

model:
  backbone: mmoe
  embedding_width: 32
  layer_scale: 2
  cross_fields: [user, movie]
  cross_history: 32

selection:
  method: none  # no age group harms another

training:
  objective: auc  # over all rows, with one checkpoint for all domains, as in the paper
  checkpoint: overall
  learning_rate: 0.01
  embedding_l2: 3e-5
  averaging: 0.25
  batch_size: 4096
  patience: 2
  max_epochs: 30

oracle:
  folds: 0  # every seed is judged on the paper's test rows

search:
  trials: 24
  space:
    training.learning_rate: {low: 1e-3, high: 2e-2, log: true}
    training.embedding_l2: {low: 3e-6, high: 1e-4, log: true}
    training.averaging: [0.25, 0.5]
    training.batch_size: [2048, 4096, 8192]
    model.embedding_width: [16, 32, 64]
    model.layer_scale: [1, 2, 4]
    model.cross_history: [16, 32, 64]
