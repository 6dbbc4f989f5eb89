# Douban's ratings as released with GA-DTCDR, with the defaults of the SDSP paper's Table 5.
# data.path is the folder that holds douban_book/, douban_music/ and douban_movie/, or two of them.
data:
  source: table
  files: douban_*/ratings.dat
  separator: tab
  columns: [user, item, rating]
  domain: folder
  groups: {book: [douban_book], movie: [douban_movie], music: [douban_music]}
  label: rating
  positive_above: 3
  user: user
  categorical: [user, item]
  per_domain: [item]

selection:
  gamma: 1e-3

training:
  objective: auc  # over all rows, with one checkpoint for all domains, as in the paper
  checkpoint: overall
  learning_rate: 1e-3

reproduce:
  published: douban

oracle:
  folds: 0  # every seed is judged on the paper's test rows

search:
  trials: 24
  space:
    selection.gamma: {low: 1e-5, high: 1e-3, log: true}
    training.learning_rate: {low: 1e-4, high: 1e-2, log: true}
    selection.prototypes: [5, 10, 15, 20]
    training.batch_size: [1024, 2048, 4096, 8192]
    model.experts: [3, 4, 5, 6]
