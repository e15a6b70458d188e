# What each setting means. A key may leave out its first sections, to serve all that end alike.
format: The recipe format.
name: Names the DAG and the run folders. By default it is the file's name.
schedule: The DAG's schedule, as cron in UTC or a preset such as @daily.
assets: URIs of Airflow assets whose updates also start the DAG.
seed: Sets the split and every random choice.
budget: Seconds for auto to plan for.

data: The table, and how to read it.
data.path: A file, folder, glob or address.
data.test: A test set, in place of a share of the table.
data.label: A name, or a position from 1 in a file with no header. ARFF, KEEL and LIBSVM have a default.
data.positive: The class to find. By default the rarer of two; of more, all are told apart.
data.ignore: Columns to leave out.
data.always_keep: Columns that are kept whatever they weigh. They count toward select.keep.
data.nominal: Columns whose numbers are categories.
data.missing: More spellings of a missing value, such as -999.
data.day_first: Whether 01/02/2024 is in February. By default the column shows it.
data.weight: A column of sampling weights.
data.connections: Airflow connections that hold the sources' credentials.
data.window: Train on so many days up to the run's end, on all up to it, or on its interval. It needs split.time.
data.since: Leave out earlier rows. A DAG sets it for a window of interval.
data.until: Leave out rows from this time on. A DAG sets it for any window.
data.format: Of a text file. It is guessed by default, as are the next.
data.sheet: Of a workbook.
data.quote: Around a cell that holds a separator.
data.separator: One character, or tab or space.
data.decimal: The decimal mark.
data.encoding: Such as utf-8, utf-16 or cp1252.
data.header: Whether the first line names the columns.
data.skip_lines: Lines above the header.

gate: What stops a table before training.
min_rows: Rows that the table needs.
min_class_rows: Rows that each of the three largest classes needs.
few_positives: Warn below so many.
max_malformed: Share of rows that may be set aside.
max_unlabelled: Share of rows that may have no label.
max_missing: Share of a column that may be missing. By default only an empty one fails.
max_duplicates: Share of rows that may repeat another's features.
max_conflicts: Share of rare rows that may equal a row of another class.
max_overlap: Share of test rows that may equal a training row.
types: By column, the kind that it must have.
ranges: By column, its lowest and highest value.
suites: Files of Great Expectations suites.
actions: By check, block or warn.

split: Which rows are held out.
split.test: Share held out for testing, if there is no test set. It may be 0.
validation: Share of the rest held out for the blend and the threshold, without inner folds.
inner_folds: Above 1, validate out of so many folds and learn from all rows. By default auto chooses.
group: A column whose groups stay whole.
time: A column by which later rows are tested.
gap: Time left out between the sides, in days or in a numeric time's own unit.
folds: Folds, or rolling backtests, to run as well.

select: Which features are kept.
select.method: How features are weighed.
select.keep: Features to keep. By default as many as show evidence, from 90 to 400.
threshold: Keep all that weigh at least this instead.
fitness: What the search maximises.
select.blocks: With 1nn, search all training rows in so many blocks.
select.population: By default 10 for defw and 40 for chc.
select.generations: A block's budget for defw.
select.evaluations: A block's budget for chc.

encode: How the training rows are stored.
block_rows: Mean rows in a block, lowered to stay within 200 million cells.

rebalance: How the classes are evened out.
rebalance.method: How rows are added, dropped or weighed.
ratio: Rare rows per 100 common ones afterwards.
rebalance.blocks: For eus and prototypes. By default it follows from the rows.
smote.neighbours: Among which a new row's partner is drawn.
clusters: Of the common rows.
cluster.iterations: Of k-means.
scheme: Which positives a search sees.
eus.population: For each search.
eus.evaluations: For each search.
windowing: Judge each generation on a share of the rows.
eus.penalty: On a selection that is out of balance.
generator: Reduces each block.
reducer: Joins the blocks' prototypes.
prototypes.balanced: Weigh the classes alike. By default yes, unless the goal is accuracy.
windows: Shares of a block that take turns as the judge.
prototypes.evaluations: For SSMA, and for each round of IPADE.
prototypes.generations: For SFLSDE.

train: The learners.
learners: With none, the run ends before training.
combine: Blend the learners, or take the one with the lowest log-loss.
mode: Fit on each block apart, or on all rows together.
trees: In local mode they are dealt to the blocks.
rows_per_tree: Rows that a local tree draws, at most.
features_per_split: By default the square root of the features.
balanced: Each tree draws as many rows of each class.
max_depth: Levels of a tree. With none there is no limit.
min_leaf: Rows in a leaf, not counting weights. By default 3, 1 if balanced, and 20 for tree; for a global tree, a 20,000th of the rows if that is more.
block_trees.min_leaf: Rows in a leaf.
block_trees.vote: Whether a tree's vote is weighed by its error.
confidence: A lower one prunes more.
pairs: Look for pairs of features that tell more together.
sweeps: Rounds of backfitting.
rounds: Trees for each class that is fitted.
rate: The learning rate.
min_child_weight: As in XGBoost.
levels: That a feature is cut or merged into.
discretise: Cut numbers by equal mass, or by Fayyad and Irani's rule.
smoothing: Added to each count, or the m of m-estimates.
parents: Of a feature, besides the class.
min_parent_rows: The weight that a value or pair needs to be a parent.
subsumption: Skip a value that another in the row implies.
weighted: Weigh each parent by its mutual information with the class.
megabytes: The model's largest size.
knn.neighbours: By default the square root of the rows, up to 25; after prototypes, 1.
knn.vote: Whether nearer neighbours count more.
bandwidth: In times Scott's rule.
penalty: The L2 penalty.
iterations: At most.
dimensions: Random Fourier features.
gamma: Of the kernel. By default 1 / (4 × features).
hidden: The sizes of the hidden layers.
components: For each class.
noise: Added to the rows, in standard deviations.

decide: Where the probabilities are cut.
goal: What the threshold serves.
beta: For f_beta, how many times as much recall matters as precision. By default 1.
miss_cost: For cost, a number or a column.
false_alarm_cost: For cost, a number or a column. By default 1.
fpr: For max_fpr, the cap.
precision: For min_precision, the floor.
recall: For min_recall, the floor.
alerts: For alerts, how many.
per_rows: For alerts, in how many rows. By default as many as were tested.

report: What the report shows.
segments: Columns to show the results by.
baseline: Also train a plain forest with no rebalancing.

promote: When a run's model becomes the champion.
promote.method: With better, when it beats the champion on rows that neither has seen.
models: The store of champions. By default models, beside the run folder.
metric: By default the goal's own; for a cap, a floor or a count, average precision.
margin: By how much it must win.
min_rare_rows: That the comparison needs.
keep_runs: Run folders that a DAG keeps. With null, all.

score: New files for the champion to score.
score.path: A folder or a glob.
score.out: A folder for the scores. By default scores, beside the runs.
score.schedule: Of the scoring DAG.
score.assets: URIs of Airflow assets whose updates start the scoring DAG.
key: Columns that identify a row. They are copied to the scores.
score.keep: More columns to copy.
reasons: For each row.
labels: Files with the key and the label, as they become known.
max_psi: Drift is a PSI above this, plus what chance could give.
settle: Seconds for which a file must be unchanged.

mlflow: Logging to MLflow.
experiment: Log the run under this name.
uri: Of the tracking server. By default MLFLOW_TRACKING_URI.

spark: Under Airflow, or with the Spark engine.
connection: The Airflow connection whose host is the master.
conf: Spark's own settings. Secrets are refused.
