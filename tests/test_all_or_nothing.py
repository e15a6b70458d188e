"""A command that fails at any one of its writes leaves the old state or the new one, and can be given again."""

import re
import shutil
from collections import Counter
from pathlib import Path

import pytest

from rarebird.bench import scaling
from rarebird.io import Location, conditional
from rarebird.model.registry import ModelRegistry
from tests.support import QUICK, SMALL_BENCH, make_table, settings, shown

LIGHT = (*QUICK, *settings({"train.learners": "nb", "select.method": "rank", "report.baseline": False}))
RUN = ("run", "data.csv", "--label", "label", *LIGHT, "--out", "out/run")
RERUN = (*RUN, "--set", "seed=1", "--set", "select.keep=2")
SCORE = ("score", "out/run", "data.csv", "--out")
DECIDE = ("decide", "out/run", "min_recall", "recall=0.2")
COMPARE = ("compare", "data.csv", "--label", "label", "--folds", 2, *LIGHT, "--out", "out")
STRUCTURE = ("structure", "data.csv", "--out", "out/graph.json")
EXPORT = ("export", "out/run", "--onnx", "out/model.onnx")
PROMOTE = ("models", "promote", "out/models", "out/run")
TIMED = r"(metrics|provenance|comparison)\.json|\.html|history/|batches/"  # The files that record times.


def change_the_goal():
    recipe = Path("out/run/recipe.yaml")
    recipe.write_text(recipe.read_text().replace("goal: tpr_x_tnr", "goal: f_beta"))


# By name, what makes the old state, and the command.
CASES = {
    "run": ([], RUN),
    "rerun": ([RUN], RERUN),
    "stage": ([RUN, change_the_goal], ("stage", "evaluate", "out/run")),
    "decide": ([RUN], DECIDE),
    "score": ([RUN, (*SCORE, "out/scores.csv"), DECIDE], (*SCORE, "out/scores.csv")),
    "score to a folder": ([RUN, (*SCORE, "out/scores"), DECIDE], (*SCORE, "out/scores")),
    "score-new": ([RUN, PROMOTE], ("score-new", "scoring.yaml", "out")),
    "export": ([RUN, EXPORT, DECIDE], EXPORT),
    "compare": ([COMPARE], (*COMPARE, "--metric", "f1")),
    "bench": ([("bench", *SMALL_BENCH, "--out", "out")], ("bench", *SMALL_BENCH, "--out", "out", "--set", "seed=1")),
    "structure": ([STRUCTURE], (*STRUCTURE, "--alpha", 0.5)),
    "init": ([], ("init", "out")),
    "models promote": ([RUN, PROMOTE, DECIDE], PROMOTE),
    "models rollback": ([RUN, PROMOTE, DECIDE, PROMOTE], ("models", "rollback", "out/models")),
}


class Faults:
    """Fails the first write that has not failed before, once in each attempt."""

    def __init__(self, monkeypatch):
        self.tried = set()
        self.next_attempt()
        for owner, name in ((Location, "create"), (Location, "move"), (conditional, "_create_here")):
            monkeypatch.setattr(owner, name, self._failing(getattr(owner, name)))

    def next_attempt(self):
        self.has_failed, self._seen = False, Counter()

    def _failing(self, method):
        def write(*arguments):
            places = " ".join(place.path for place in arguments if isinstance(place, Location))
            # A comparison's trials are runs in a folder that is thrown away, so a few of their writes stand for all.
            where = re.sub(r"\.temporary-\w+(/stages/\S+)?", "*", f"{method.__name__} {places}")
            self._seen[where] += 1
            if not self.has_failed and (key := (where, min(self._seen[where], 3))) not in self.tried:
                self.tried.add(key)
                self.has_failed = True
                raise OSError("No space left on device")
            return method(*arguments)

        return write


def state():
    """Of a registry, only the versions that its history names count."""
    named = {event.version for event in ModelRegistry(Location.of("out/models")).history()}
    files = shown("out").items()
    return {name: data for name, data in files if "/versions/" not in name or name.split("/")[2] in named}


def changed(old, new):
    return {name for name in old.keys() | new.keys() if old.get(name) != new.get(name)}


@pytest.mark.parametrize("name", CASES)
def test_a_failed_write_leaves_the_old_state_or_the_new_one(name, rarebird, monkeypatch):
    make_table(400).to_csv("data.csv", index=False)
    Path("scoring.yaml").write_text("score: {path: data.csv, settle: 0}")
    Path("out").mkdir()
    timings, trial = [], scaling._trial

    def first_trial(*arguments):
        """Each takes a process of its own, which the faults would not reach."""
        if not timings:
            timings.append(trial(*arguments))
        return timings[0].model_copy(update={"tpr_x_tnr": len(arguments[0].arguments) / 10})

    monkeypatch.setattr(scaling, "_trial", first_trial)
    preparation, command = CASES[name]
    for step in preparation:
        assert step() is None if callable(step) else rarebird(*step).code == 0
    old = state()
    shutil.copytree("out", "old")
    assert rarebird(*command).code == 0
    new = state()
    shutil.rmtree("out")
    shutil.copytree("old", "out")

    # Each attempt takes up what the last one left, as a user's would.
    faults = Faults(monkeypatch)
    while (outcome := rarebird(*command)).code:
        assert (outcome.code, faults.has_failed, "No space left" in outcome.err) == (1, True, True), outcome.err
        differences = changed(old, now := state())
        if name == "run" and "run/metrics.json" not in now:  # A first run shows its stages as they finish.
            assert now.items() <= new.items()
            assert not any(re.search("model|report", file) for file in now)
        else:
            assert differences in (set(), changed(old, new))
        faults.next_attempt()
    assert faults.tried
    assert not faults.has_failed
    assert changed(old, state()) == changed(old, new) != set()
    assert all(re.search(TIMED, file) for file in changed(new, state()))
    assert not list(Path("out").rglob(".temporary*"))


def test_a_folder_on_s3_whose_replacement_fails_at_any_move_stays_whole(s3, monkeypatch):
    def fill(text):
        with folder.create_folder() as new:
            for name in "ab":
                (new / name).write_text(text)

    folder = Location.of(f"{s3}/whole/parts")
    fill("old")
    faults = Faults(monkeypatch)
    while True:
        try:
            fill("new")
            break
        except OSError:
            assert [file.read_bytes() for file in folder.children()] == [b"old"] * 2
            faults.next_attempt()
    assert [file.read_bytes() for file in folder.children()] == [b"new"] * 2
