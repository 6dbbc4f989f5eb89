# The larger Douban release with reviews, which the SDSP paper uses, and the defaults of its Table 5.
# data.path is the folder that holds bookreviews_cleaned.txt, users_cleaned.txt and the others.
data:
  source: table
  files: "*reviews_cleaned.txt"
  separator: tab
  joins: [{path: users_cleaned.txt, key: user_id, side_key: UID}]
  aliases: {item: [book_id, movie_id, music_id]}
  domain: file
  groups: {book: [book*], movie: [movie*], music: [music*]}
  label: rating
  positive_above: 3
  user: user_id
  categorical: [user_id, item, living_place, join_time]
  per_domain: [item]
  monthly: [join_time]

selection:
  gamma: 1e-3

training:
  objective: auc  # over all rows, with one checkpoint for all domains, as in the paper
  checkpoint: overall
  learning_rate: 1e-3

reproduce:
  published: douban

search:
  trials: 24
  space:
    selection.gamma: {low: 1e-5, high: 1e-3, log: true}
    training.learning_rate: {low: 1e-4, high: 1e-2, log: true}
    selection.prototypes: [5, 10, 15, 20]
    training.batch_size: [1024, 2048, 4096, 8192]
    model.experts: [3, 4, 5, 6]
