# Amazon's 2014 5-core reviews, with the defaults of the SDSP paper's Table 5.
# data.path is the folder with the files. Each category there is a domain; the paper has these three.
data:
  source: table
  files: reviews_*_5.json*
  domain: file
  groups:
    beauty: [reviews_Beauty_5]
    clothing: [reviews_Clothing_Shoes_and_Jewelry_5]
    health: [reviews_Health_and_Personal_Care_5]
  label: overall
  positive_above: 3
  user: reviewerID
  categorical: [reviewerID, asin]

model:
  expert_width: 32
  tower_width: 16

selection:
  gamma: 1e-4

training:
  objective: auc  # over all rows, with one checkpoint for all domains, as in the paper
  checkpoint: overall
  learning_rate: 1e-4

reproduce:
  published: amazon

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
