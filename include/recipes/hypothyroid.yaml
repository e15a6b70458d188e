# The example: find the 5 % of patients who are hypothyroid.
data:
  path: ../data/hypothyroid.csv
  label: class
gate:
  suites: [../suites/hypothyroid.json]
select:
  method: defw
  keep: 12
rebalance:
  method: ros
  ratio: 130
train:
  learners: [forest, aode]
