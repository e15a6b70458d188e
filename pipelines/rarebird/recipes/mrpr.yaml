# MRPR as published: SSMA-SFLSDE in each block, the fusion reducer, and 1-NN for plain accuracy.
split:
  inner_folds: 1
features:
  method: none
select:
  method: none
rebalance:
  method: prototypes
  prototypes:
    generator: ssma-sflsde
    reducer: fusion
train:
  learners: [knn]
decide:
  goal: accuracy
