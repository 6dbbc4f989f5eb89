# MSDCR on MovieLens-1M, with genres as domains. Every rating counts as an interaction.
# A movie with more than one of these genres is left out, since domains share no items.
data:
  source: movielens
  task: ranking
  genres: [Children's, Crime, Horror]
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
