"""PC-stable with G-tests at 0.01, given up to three columns. Prints the edges as JSON."""

import json
import sys

import numpy as np
import pandas as pd


def causallearn(table: pd.DataFrame) -> list[list[str]]:
    from causallearn.search.ConstraintBased.PC import pc

    graph = pc(table.to_numpy(), 0.01, "gsq", stable=True, show_progress=False, max_k=3).G.graph
    return table.columns.to_numpy()[np.argwhere(np.triu(graph != 0))].tolist()


def pgmpy(table: pd.DataFrame) -> list[list[str]]:
    from pgmpy.estimators import PC

    settings = {"ci_test": "g_sq", "significance_level": 0.01, "max_cond_vars": 3, "show_progress": False}
    skeleton, _ = PC(table.astype("category")).build_skeleton(variant="stable", **settings)
    return list(map(list, skeleton.edges))


if __name__ == "__main__":
    print(json.dumps({"causallearn": causallearn, "pgmpy": pgmpy}[sys.argv[1]](pd.read_csv(sys.argv[2]))))
