# MovieLens-1M with each of its seven age codes as a domain: enough domains to tell whether a
# learned distance ranks them better than chance does.
data:
  source: movielens  # downloaded, unless data.path names ml-1m.zip or its folder
  ages: codes

model:
  backbone: mmoe
  experts: 7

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

oracle:
  folds: 0  # every seed is judged on the paper's test rows
  subsets: pairs  # 36 subsets for each seed, where `all` takes 127

search:
  trials: 24
  space:
    selection.gamma: {low: 1e-5, high: 1e-3, log: true}
    training.learning_rate: {low: 1e-4, high: 1e-2, log: true}
    selection.prototypes: [5, 10, 15, 20]
    training.batch_size: [1024, 2048, 4096, 8192]
    model.experts: [7, 14]
