# EUS-ExtImbBD as published: each block undersamples its negatives and grows one pruned tree.
split:
  inner_folds: 1
features:
  method: none
select:
  method: none
rebalance:
  method: eus
  eus:
    scheme: broadcast
train:
  learners: [block_trees]
