"""1-NN after each way of rebalancing, on KEEL's imbalanced sets in their published folds.

Takes a folder that holds NAME/NAME-5-Ktra.dat.gz and NAME-5-Ktst.dat.gz.
"""

import sys
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from benchmarks.in_memory import as_blocks
from benchmarks.synthetic import LABEL
from benchmarks.timing import REAL_DATA, print_table, timed
from rarebird.config.data import ReadingOptions
from rarebird.config.methods import NONE, SAMPLERS
from rarebird.config.training import RebalanceSettings, TrainSettings
from rarebird.engine import ThreadEngine
from rarebird.io.location import Location
from rarebird.io.parsing.cells import Cells
from rarebird.io.parsing.column_types import Number, Text
from rarebird.io.source import open_source
from rarebird.learners.knn import Knn
from rarebird.resampling.base import Destination

SEEDS = (0, 1, 2)
CHOICES = {
    "none": {"method": "none"},
    "smote": {"method": "smote"},
    "rus": {"method": "rus"},
    "eus": {"method": "eus"},
    "eus, no windowing": {"method": "eus", "eus": {"windowing": False}},
    "eus, inverse penalty": {"method": "eus", "eus": {"penalty": "inverse"}},
    "eus, global": {"method": "eus", "eus": {"scheme": "global"}},
    "prototypes": {"method": "prototypes", "prototypes": {"balanced": True}},
}


def read(file: Path) -> pa.Table:
    source = open_source(str(file), ReadingOptions())
    table = pa.concat_tables(table for part in source.parts for table in part.read(source.names))
    *features, label = map(Cells.of, table.columns)
    columns = [
        (Text() if cells.spellings and cells.spellings.is_word.any() else Number()).read(cells) for cells in features
    ]
    table = pa.table([*columns, pc.equal(Text().read(label), "positive").cast(pa.int8())], [*source.names[:-1], LABEL])
    return table.take(np.random.default_rng(0).permutation(table.num_rows))


def g_mean(settings: RebalanceSettings, seed: int, fold: tuple[pa.Table, pa.Table]) -> float:
    train, test = fold
    with tempfile.TemporaryDirectory() as scratch, ThreadEngine(1) as engine:
        encoding, data = as_blocks(train, Location.of(scratch))
        if settings.method != NONE:
            sampler = SAMPLERS.load(settings.method).resample
            blocks = sampler(data, Destination(Location.of(scratch)), settings, engine, seed).blocks
            class_rows = np.array([np.count_nonzero(blocks.weights(0, label)) for label in (0, 1)])
            data = replace(data, blocks=blocks, class_rows=class_rows)
        learner = Knn.fit(data, TrainSettings(knn={"neighbours": 1}).knn, engine, seed)
    truth = test[LABEL].to_numpy()
    is_right = learner.score(encoding.encode(test)[0]).argmax(axis=1) == truth
    return float(np.sqrt(is_right[truth == 0].mean() * is_right[truth == 1].mean()))


def results(files: list[Path]) -> Iterator[list[str]]:
    folds = [(read(file), read(file.with_name(file.name.replace("tra.", "tst.")))) for file in files]

    def mean_g_mean(settings: RebalanceSettings, seed: int) -> float:
        return float(np.mean([g_mean(settings, seed, fold) for fold in folds]))

    for name, choice in CHOICES.items():
        seconds, means = zip(
            *(timed(partial(mean_g_mean, RebalanceSettings(**choice), seed)) for seed in SEEDS), strict=True
        )
        yield [name, f"{np.mean(means):.3f}", f"{min(means):.3f} to {max(means):.3f}", f"{np.median(seconds):.1f}"]


if __name__ == "__main__":
    sets = Path(sys.argv[1]) if sys.argv[1:] else REAL_DATA / "keel"
    if not (training_files := sorted(sets.glob("*/*tra.dat.gz"))):
        print(f"Skipped: there are no data sets in {sets}.")
        sys.exit()
    header = ["Rebalancing", "Mean g-mean", "Over the seeds", f"Seconds for {len(training_files)} folds, one core"]
    print_table(header, results(training_files))
