# Evolutionary undersampling, and averaged one-dependence estimators on the best features.
select:
  method: defw
  keep: 90
rebalance:
  method: eus
train:
  learners: [aode]
