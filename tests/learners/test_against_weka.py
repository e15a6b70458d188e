"""Naive Bayes and AODE beside Debian's Weka, run as a program."""

import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax

from rarebird.config.data import ReadingOptions
from rarebird.config.methods import LEARNERS
from rarebird.io.parsing.cells import Cells
from rarebird.io.parsing.column_types import Text
from rarebird.io.source import open_source
from tests.support import REAL_DATA, required, training_set

WEKA = Path("/usr/share/java/weka.jar")
CLASSIFIERS = {"nb": ["NaiveBayes"], "aode": ["AODE", "-M", "-W", "1", "-F", "1"]}


def codes_of(name):
    """The last column is the class, and 0 is missing."""
    if name == "random":
        codes = np.random.default_rng(0).integers([4, 3, 6, 2, 3], size=(200, 5))
        return np.column_stack([codes, 1 + (codes[:, 0] + codes[:, 2]) % 3]).astype(np.uint8)
    if not (file := REAL_DATA / "formats" / "arff" / f"{name}.arff").exists():
        pytest.skip("the public data sets are not here")
    source = open_source(str(file), ReadingOptions())
    table = pa.concat_tables(table for part in source.parts for table in part.read(source.names))
    places = (Text().read(Cells.of(column)).dictionary_encode().indices.fill_null(-1) for column in table.columns)
    return (np.column_stack(list(places)) + 1).astype(np.uint8)


def weka_probabilities(classifier, codes, file):
    """Weka smooths over the declared values and rarebird over those that occur, so only those are declared."""
    attributes = (f"@attribute a{i} {{{','.join(map(str, range(1, n + 1)))}}}" for i, n in enumerate(codes.max(axis=0)))
    rows = (",".join(str(code or "?") for code in row) for row in codes)
    file.write_text("\n".join(["@relation codes", *attributes, "@data", *rows]))
    name, *options = classifier
    command = [
        "java",
        "-cp",
        WEKA,
        f"weka.classifiers.bayes.{name}",
        "-t",
        file,
        "-T",
        file,
        "-p",
        "0",
        "-distribution",
    ]
    printed = subprocess.run([*command, *options], capture_output=True, text=True, check=True).stdout
    lists = re.findall(r"[\d.*]+(?:,[\d.*]+)+", printed)
    return [[float(share) for share in each.replace("*", "").split(",")] for each in lists]


@pytest.mark.parametrize("learner", CLASSIFIERS)
@pytest.mark.parametrize("name", ["random", "weather.nominal", "breast-cancer", "vote", "soybean"])
def test_the_probabilities_agree_to_the_three_decimals_that_weka_prints(learner, name, tmp_path, engine):
    required(WEKA.exists() and shutil.which("java"), "Weka")
    codes = codes_of(name)
    features = codes[:, :-1].copy()
    data = training_set(tmp_path, features, codes[:, -1] - 1, is_nominal=np.ones(features.shape[1], bool))
    model = LEARNERS.load(learner).fit(data, LEARNERS.load(learner).Settings(levels=255), engine, 0)
    expected = weka_probabilities(CLASSIFIERS[learner], codes, tmp_path / "codes.arff")
    assert_allclose(softmax(model.score(features), axis=1), expected, atol=0.00051)
