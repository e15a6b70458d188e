# Evolutionary undersampling, and averaged one-dependence estimators on the best features.
split:
  inner_folds: 1
features:
  method: none
select:
  method: defw
  keep: 90
rebalance:
  method: eus
train:
  learners: [aode]
