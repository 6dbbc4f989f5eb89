# XMarket's 5-core electronics ratings as released with FOREC, with each market as a domain.
# data.path is the folder with de_5core.txt and the others.
data:
  source: table
  files: "*_5core.txt"
  separator: space
  domain: file
  groups: {ca: [ca_*], de: [de_*], fr: [fr_*], in: [in_*], jp: [jp_*], mx: [mx_*], uk: [uk_*], us: [us_*]}
  label: rate
  positive_above: 3
  user: userId
  categorical: [userId, itemId]

selection:
  warmup: 1
  interval: 0.5

training:
  learning_rate: 0.003

oracle:
  subsets: leave_one_out
  regret: false

search:
  trials: 24
  prune_after: 3
  space:
    selection.gamma: {low: 1e-5, high: 1e-3, log: true}
    training.learning_rate: {low: 1e-4, high: 1e-2, log: true}
    selection.prototypes: [5, 10, 15, 20]
    training.batch_size: [1024, 2048, 4096, 8192]
