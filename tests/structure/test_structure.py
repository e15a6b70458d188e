import itertools
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from scipy.stats import chi2_contingency

from rarebird.kernels.counting import pack_values
from rarebird.kernels.independence import g_tests
from tests.support import rarebird_process, read_json

# Lauritzen and Spiegelhalter's chest clinic, with commoner diseases and a noisy "either".
CHEST_CLINIC = {
    "asia": ((), [0.2]),
    "smoke": ((), [0.5]),
    "tub": (("asia",), [0.05, 0.3]),
    "lung": (("smoke",), [0.05, 0.3]),
    "bronc": (("smoke",), [0.3, 0.6]),
    "either": (("tub", "lung"), [0.05, 0.8, 0.8, 0.95]),
    "xray": (("either",), [0.05, 0.9]),
    "dysp": (("either", "bronc"), [0.1, 0.7, 0.6, 0.9]),
}
UNDIRECTED = {("asia", "tub"), ("smoke", "lung"), ("smoke", "bronc")}
EDGES = {(parent, child) for child, (parents, _) in CHEST_CLINIC.items() for parent in parents}


@pytest.fixture(scope="module")
def clinic():
    rng, columns = np.random.default_rng(0), {}
    for name, (parents, chances) in CHEST_CLINIC.items():
        joint = sum(columns[parent] * 2**i for i, parent in enumerate(reversed(parents)))
        columns[name] = rng.random(40_000) < np.take(chances, joint)
    return pd.DataFrame(columns).replace({True: "yes", False: "no"})


def edges_of(file="structure.json"):
    edges = read_json(file)["edges"]
    return (
        {(edge["from"], edge["to"]) for edge in edges if edge["directed"]},
        {frozenset((edge["from"], edge["to"])) for edge in edges if not edge["directed"]},
    )


@pytest.mark.parametrize("blocks", [1, 5])
def test_it_recovers_a_known_network_and_the_directions_that_data_can_show(blocks, clinic, save, rarebird):
    outcome = rarebird("structure", save(clinic), "--blocks", blocks)
    assert "Found 8 edge(s), 5 of them directed, among 8 columns." in outcome.out, outcome.err
    assert edges_of() == (EDGES - UNDIRECTED, set(map(frozenset, UNDIRECTED)))
    assert sorted(file.name for file in Path().glob("*") if "table" not in file.name) == [
        "structure.json",
        "structure.svg",
    ]


@pytest.mark.parametrize("blocks", [1, 3])
def test_renaming_the_columns_changes_nothing_even_with_too_few_rows(blocks, clinic, save, rarebird):
    graphs = []
    for seed in range(4):
        names = dict(zip(clinic, np.random.default_rng(seed).permutation(list("abcdefgh")), strict=True))
        rarebird("structure", save(clinic[:300].rename(columns=names)), "--alpha", 0.1, "--blocks", blocks)
        (directed, undirected), back = edges_of(), {new: old for old, new in names.items()}
        graphs.append(
            ({tuple(map(back.get, each)) for each in directed}, {frozenset(map(back.get, each)) for each in undirected})
        )
    assert all(graph == graphs[0] for graph in graphs)
    assert any(graphs[0])


def test_a_copy_of_a_column_does_not_cut_its_edges(clinic, save, rarebird):
    rarebird("structure", save(clinic[["smoke", "lung"]].assign(copy=clinic["smoke"])))
    assert frozenset(("smoke", "lung")) in edges_of()[1]


def test_spark_gives_the_same_graph(clinic, save, rarebird, tmp_path):
    rarebird("structure", file := save(clinic))
    outcome = rarebird_process("structure", file, "--engine", "spark", "--out", tmp_path / "spark.json")
    assert outcome.code == 0, outcome.err
    assert read_json("spark.json") == read_json("structure.json")


def test_numbers_with_gaps_form_a_chain_and_names_stay_text_in_the_picture(save, rarebird):
    rng, hostile = np.random.default_rng(0), "</text><script>&\x07"
    a = rng.integers(4, size=5000) / 2
    b = np.where(rng.random(5000) < 0.6, a, rng.integers(4, size=5000) / 2)
    c = np.where(rng.random(5000) < 0.1, np.nan, b + rng.normal(size=5000))
    table = pd.DataFrame({hostile: a, "b": b, "c": c, "alone": rng.random(5000), "id": np.arange(5000), "secret": a})
    assert '"id"' in rarebird("structure", save(table, ".parquet"), "--set", "data.ignore=secret").out
    assert edges_of() == (set(), {frozenset((hostile, "b")), frozenset("bc")})
    texts = ElementTree.parse("structure.svg").iter("{http://www.w3.org/2000/svg}text")
    assert sorted(text.text for text in texts) == [hostile[:-1], "alone", "b", "c"]


@pytest.mark.parametrize(
    ("columns", "arguments", "message"),
    [
        (1, [], "a graph needs two"),
        (3, ["--out", "graph.png"], "ends in .json"),
        (3, ["--blocks", 2], "--blocks 1 or fewer"),
    ],
)
def test_bad_input_is_one_sentence(columns, arguments, message, clinic, save, rarebird):
    outcome = rarebird("structure", save(clinic.iloc[:100, :columns]), *arguments)
    assert (outcome.code, message in outcome.err) == (2, True)


def test_the_tests_equal_scipy_s_summed_over_what_is_given():
    codes = np.random.default_rng(0).integers(4, size=(900, 4), dtype=np.uint8)
    value_of = np.full((4, 256), -1, np.int32)
    value_of[:, 1:4] = np.arange(12).reshape(4, 3)
    [statistic], [freedom] = g_tests(
        pack_values(codes, np.arange(900), value_of, 12), np.arange(0, 13, 3), np.array([[3, 0, 1, 2]])
    )
    known = codes[codes.all(axis=1)]
    strata = (known[(known[:, [3, 0]] == given).all(axis=1)] for given in itertools.product([1, 2, 3], repeat=2))
    tests = [chi2_contingency(pd.crosstab(rows[:, 1], rows[:, 2]), False, "log-likelihood") for rows in strata]
    assert (statistic, freedom) == (
        pytest.approx(sum(each.statistic for each in tests)),
        sum(each.dof for each in tests),
    )
