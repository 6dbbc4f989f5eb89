# MSDCR on the Douban ratings released with GA-DTCDR. Every rating counts as an interaction.
# data.path is the folder that holds douban_book/, douban_music/ and douban_movie/, or two of them.
data:
  source: table
  task: ranking
  files: douban_*/ratings.dat
  separator: tab
  columns: [user, item, rating]
  domain: folder
  groups: {book: [douban_book], movie: [douban_movie], music: [douban_music]}
  user: user
  item: item
  common_users: true

model:
  backbone: msdcr

search:
  trials: 16
  space:
    model.embedding_width: [16, 32, 64]
    model.aspects: [3, 5, 7, 9]
    training.learning_rate: {low: 2e-3, high: 4e-2, log: true}
    model.separation_weight: {low: 1e-4, high: 1, log: true}
    model.alignment_weight: {low: 1e-4, high: 1, log: true}
