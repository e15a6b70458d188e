"""Polars and LightGBM: rate 0.05, 70 % of the features, early stopping after 50 rounds."""

import sys

import lightgbm
import numpy as np
import polars as pl

from benchmarks.peers import tpr_x_tnr
from benchmarks.synthetic import LABEL


def main(train_file: str, test_file: str) -> None:
    train, test = pl.read_csv(train_file), pl.read_csv(test_file)
    names = train.drop(LABEL).columns
    kinds = {name: pl.Enum(train[name].unique().sort()) for name in names if train[name].dtype == pl.String}
    x, x_test = (
        frame.cast(kinds).select(pl.col(names).to_physical().cast(pl.Float32)).to_numpy() for frame in (train, test)
    )
    y, held = train[LABEL].to_numpy(), np.random.default_rng(0).random(len(train)) < 0.2
    rows = lightgbm.Dataset(x[~held], y[~held], categorical_feature=[names.index(name) for name in kinds])
    settings = {"objective": "binary", "learning_rate": 0.05, "feature_fraction": 0.7, "verbose": -1}
    stop = lightgbm.early_stopping(50, verbose=False)
    model = lightgbm.train(settings, rows, 2000, [rows.create_valid(x[held], y[held])], callbacks=[stop])
    print(tpr_x_tnr((y[held], model.predict(x[held])), (test[LABEL].to_numpy(), model.predict(x_test))))


if __name__ == "__main__":
    main(*sys.argv[1:])
