"""Tables in which the label depends on a few combinations of three categories, among many that mean nothing."""

import numpy as np
import pandas as pd


def planted_table(n_rows: int, n_columns: int, is_pure: bool, seed: int) -> tuple[pd.DataFrame, list[set[str]]]:
    """Also returns the three combinations. If pure, no one or two of a combination's columns say anything."""
    rng = np.random.default_rng(seed)
    sizes, names = rng.integers(3, 9, n_columns), [f"c{i:02}" for i in range(n_columns)]
    codes = rng.integers(sizes, size=(n_rows, n_columns))
    logits, combinations = np.full(n_rows, -4.0), rng.permutation(n_columns)[:9].reshape(3, 3)
    for columns in combinations:
        effects = rng.normal(size=sizes[columns])
        for axis in range(3 * is_pure):
            effects -= effects.mean(axis=axis, keepdims=True)
        logits += 0.9 * (effects / effects.std())[tuple(codes[:, columns].T)]
    table = pd.DataFrame(np.array(list("abcdefgh"))[codes], columns=names)
    table["label"] = (rng.random(n_rows) < 1 / (1 + np.exp(-logits))).astype(int)
    return table, [{names[i] for i in columns} for columns in combinations]
