# The second example: find fraud among simulated card payments, keep the best model, and score each new day.
data:
  path: ../data/payments/train.csv.gz
  label: fraud
split:
  time: timestamp
  gap: 7  # A payment's label is known a week later.
promote:
  method: better
score:
  path: ../data/payments/new
  key: transaction_id
  labels: ../data/payments/labels
