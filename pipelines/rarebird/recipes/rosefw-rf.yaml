# Evolutionary feature weighting, random oversampling and a random forest.
split:
  inner_folds: 1
features:
  method: none
select:
  method: defw
  keep: 90
rebalance:
  method: ros
  ratio: 100
train:
  learners: [forest]
