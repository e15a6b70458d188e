# Chooses the rest from the table's size, width and imbalance, and says why.
split:
  inner_folds: auto
features:
  method: auto
select:
  method: auto
rebalance:
  method: auto
train:
  learners: [auto]
