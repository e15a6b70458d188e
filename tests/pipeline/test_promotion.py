import errno
import json
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from rarebird.config.recipe import Recipe
from rarebird.data.splitting.buckets import Split
from rarebird.evaluation.decision import Threshold
from rarebird.evaluation.predictions import MODEL, PREDICTED_ROW, Predictions
from rarebird.io.conditional import write_if_absent
from rarebird.io.location import Location
from rarebird.model import registry as registries
from rarebird.model.promotion import Challenger
from rarebird.model.registry import Event, ModelRegistry
from rarebird.pipeline.pruning import prune
from tests.support import make_table, read_json, settings, split_rows, with_days

WEAK = {"select.keep": 1, "data.always_keep": "count", "train.learners": "nb"}


@pytest.fixture
def challenge(train):
    def run(table, **changes):
        folder = train(table, *settings({"promote.method": "better", "train.learners": "aode"} | changes))
        return SimpleNamespace(folder=folder, **read_json(folder / "promotion.json"))

    return run


def champion(rarebird):
    return json.loads(rarebird("models", "list", "models", "--json").out)[-1]["version"]


def test_only_a_better_model_is_promoted_and_a_rollback_holds(challenge, rarebird, table, save):
    weak, strong = challenge(table, **WEAK), challenge(table)
    assert (weak.promoted, strong.promoted, champion(rarebird)) == (True, True, strong.version)
    assert strong.scores["challenger"] == read_json(strong.folder / "metrics.json")["test"]["tpr_x_tnr"]
    assert strong.scores["champion"] == read_json(weak.folder / "metrics.json")["test"]["tpr_x_tnr"]
    assert not challenge(table).promoted
    assert not challenge(table, **WEAK).promoted
    equal = challenge(table, **{"data.missing": "never"})
    assert (equal.promoted, equal.scores["challenger"]) == (False, equal.scores["champion"])

    assert weak.version in rarebird("models", "rollback", "models").out
    assert challenge(table).reason == "This very model was rolled back."
    assert "no earlier champion" in rarebird("models", "rollback", "models").err
    for model in ("models", weak.folder):
        assert rarebird("score", model, save(table), "--out", f"{Path(model).name}.csv").code == 0
    assert Path("models.csv").read_text() == Path(f"{weak.folder.name}.csv").read_text()
    assert rarebird("models", "promote", "models", strong.folder).code == 0
    assert champion(rarebird) == strong.version
    assert rarebird("models", "rollback", "models", "--to", weak.version).code == 0
    assert rarebird("models", "list", "models").out.count("rollback") == 2


def test_the_test_share_is_stable_as_the_table_grows(challenge, table):
    small, large = challenge(table[:1000]), challenge(pd.concat([table, make_table(2000, 1)]))
    splits = [split_rows(run.folder)["split"][:1000] == Split.TEST for run in (small, large)]
    assert (splits[0] == splits[1]).all()
    assert large.scores["rows"] > 0.99 * read_json(large.folder / "metrics.json")["test"]["rows"]


@pytest.mark.parametrize("change", [{"seed": 1}, {"data.ignore": "noise"}])
def test_after_another_split_only_rows_that_neither_saw_count(change, challenge, table):
    first, second = challenge(table), challenge(table, **change)
    n_shared = np.count_nonzero(
        (split_rows(first.folder)["split"] == Split.TEST) & (split_rows(second.folder)["split"] == Split.TEST)
    )
    assert 0.95 * n_shared <= second.scores["rows"] <= n_shared < 200


def test_with_a_time_only_later_rows_count_and_the_past_never_wins(challenge, table):
    table, by_time = with_days(table, "2025-01-01", 100), {"split.time": "day"}
    first = challenge(table, **by_time, **{"train.learners": "nb"})
    kept = first.folder.parent / "models" / "versions" / first.version
    seen = [read_json(kept / name / "provenance.json")["seen"]["span"][1][:10] for name in ("backtest", "model")]
    assert seen == ["2025-03-21", "2025-04-10"]
    past = challenge(table, **by_time, **{"data.until": "2025-03-01"})
    assert (past.promoted, past.reason[:24]) == (False, "Only 0 rare test row(s) ")
    assert challenge(table, **by_time, **{"split.test": 0.4}).scores["rows"] == 600


@pytest.mark.parametrize(
    ("cut", "is_fresher", "changes", "wins"),
    [
        (0.45, True, {}, True),
        (-1.5, True, {}, False),
        (0.45, False, {}, False),
        (0.45, True, {"promote.metric": "tpr_x_tnr"}, False),
    ],
    ids=["a tie", "a clear loss", "no later rows", "the metric is named"],
)
def test_a_fresher_model_that_ranks_better_wins_a_tie_at_its_threshold(cut, is_fresher, changes, wins):
    rng, rows = np.random.default_rng(0), np.zeros(3000, PREDICTED_ROW)
    rows["key"], rows["label"], rows["weight"] = np.arange(3000), rng.random(3000) < 0.05, 1
    sharp = rows["label"] + rng.normal(size=3000)
    ours, theirs = (expit(np.column_stack([-each, each])) for each in (sharp, sharp + rng.normal(0, 0.5, 3000)))
    recipe = Recipe().changed(changes)
    assessment = SimpleNamespace(
        predictions={"test": Predictions(rows, {MODEL: ours})},
        times={"test": np.arange(3000.0)},
        costs={"test": None},
        decision=Threshold(threshold=expit(cut)),
        goal=recipe.decide,
    )
    challenger = Challenger(assessment, None, recipe, None, [], None, None)
    is_better, _, duel = challenger._duel(Threshold(threshold=expit(0.5)), theirs, np.ones(3000, bool), is_fresher)
    assert duel.challenger < duel.champion
    assert is_better == wins


def test_a_window_takes_its_days_before_the_run_s_end(train, attempt, table):
    table, window = with_days(table, "2025-01-01", 100), {"split.time": "day", "data.window": 50}
    for until, first in (("2025-03-02T00:00:00Z", 300), (None, 1500)):
        used = split_rows(train(table, *settings(window | {"data.until": until or "null"})))["split"] != Split.UNUSED
        assert np.flatnonzero(used).tolist() == list(range(first, first + 1500))
    assert attempt(table, *settings(window | {"data.until": "2020-01-01"}))[0].code == 3


def test_a_champion_of_another_task_or_of_other_columns_stays(challenge, table):
    challenge(table)
    assert "cannot be compared" in challenge(table, **{"data.positive": "no"}).reason
    assert 'lacks its feature(s) "noise"' in challenge(table.drop(columns="noise")).reason


def test_a_challenger_that_is_overtaken_has_to_beat_the_new_champion(challenge, train, table, monkeypatch):
    challenge(table, **WEAK | {"data.always_keep": "noise"})
    rival, judge = (
        train(table, *settings({"promote.method": "better", "promote.models": "other", "train.learners": "aode"})),
        Challenger.judge,
    )

    def overtaken(challenger, version, registry, history):
        registry.promote(Location.of(rival / "model"), "Meanwhile.")
        return judge(challenger, version, registry, history)

    monkeypatch.setattr(Challenger, "judge", overtaken)
    late = challenge(table, **WEAK)
    assert (late.promoted, late.scores["champion"]) == (False, read_json(rival / "metrics.json")["test"]["tpr_x_tnr"])


@pytest.fixture(params=["disk", "disk without links", "s3"])
def champions(request, tmp_path, monkeypatch):
    def refuse(*_):
        raise OSError(errno.EPERM, "Operation not permitted")

    if request.param == "disk without links":
        monkeypatch.setattr(os, "link", refuse)
    root = f"{request.getfixturevalue('s3')}/{tmp_path.name}" if request.param == "s3" else tmp_path
    return ModelRegistry(Location.of(root) / "models")


def test_of_switches_at_once_exactly_one_is_recorded(champions, train, table):
    version = champions.keep(Location.of(train(table, *settings(WEAK)) / "model"))
    with ThreadPoolExecutor(6) as pool:
        for _ in range(3):
            history = champions.history()
            events = [Event("promote", version, str(n)) for n in range(6)]
            has_won = list(pool.map(champions.switch, events, [history] * 6))
            assert (sum(has_won), champions.history()) == (1, [*history, events[has_won.index(True)]])


def test_a_switch_that_stalls_before_its_write_loses_to_one_made_meanwhile(champions, train, table, monkeypatch):
    slow, quick = (Location.of(train(table, *settings(WEAK | {"seed": seed})) / "model") for seed in (1, 2))

    def stall(*arguments):
        monkeypatch.setattr(registries, "write_if_absent", write_if_absent)
        champions.promote(quick, "Meanwhile.")
        return write_if_absent(*arguments)

    monkeypatch.setattr(registries, "write_if_absent", stall)
    assert not champions.switch(Event("promote", champions.keep(slow), "Late."), [])
    assert [event.reason for event in champions.history()] == ["Meanwhile."]


def test_a_history_with_a_gap_goes_on_from_its_last_number(challenge, rarebird, table):
    weak, _ = challenge(table, **WEAK), challenge(table)
    Path("models/history/000001.json").unlink()
    assert rarebird("models", "promote", "models", weak.folder).code == 0
    assert champion(rarebird) == weak.version


def test_a_conditional_write_that_the_store_denies_is_an_error_without_the_secret(s3, monkeypatch):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "not-the-one")
    with pytest.raises(OSError, match="denied could not be written") as caught:
        write_if_absent(Location.of(f"{s3}/denied"), b"")
    assert "not-the-one" not in str(caught.value)


def test_a_damaged_or_newer_registry_is_refused_by_name_and_stays(challenge, rarebird, table, save):
    weak, strong = challenge(table, **WEAK), challenge(table)
    (damaged := next(Path("models/versions", weak.version).glob("model/nb/*.npy"))).write_bytes(b"x")
    outcome = rarebird("models", "rollback", "models")
    assert (outcome.code, str(damaged) in outcome.err, champion(rarebird)) == (2, True, strong.version)
    last = max(Path("models/history").iterdir())
    last.write_text(json.dumps(read_json(last) | {"format": 2}))
    assert f"{last} has format 2" in rarebird("score", "models", save(table), "--out", "a.csv").err


def test_pruning_keeps_the_latest_the_unfinished_and_every_champion(
    challenge, attempt, rarebird, table, tmp_path, save
):
    weak = challenge(table, **WEAK)
    unfinished = attempt(table.assign(label="no"))[1]
    strong, last = challenge(table), challenge(table)
    gone = prune(Location.of(tmp_path), 1, Location.of(last.folder))
    assert {run.path for run in gone} == {str(weak.folder), str(strong.folder)}
    assert set(tmp_path.glob("run-*")) == {unfinished, last.folder}
    assert rarebird("models", "rollback", "models").code == 0
    assert rarebird("score", "models", save(table), "--out", "a.csv").code == 0


def test_rows_that_are_edited_between_runs_do_not_pass_for_unseen(challenge, rarebird, table):
    table, by_id = table.assign(customer_id=table.index), {"split.group": "customer_id"}
    later = table.assign(count=table["count"] + 1)
    challenge(table)
    assert challenge(pd.concat([table, make_table(500, 1).assign(customer_id=range(5000, 5500))])).scores
    assert "Name that column in split.group" in challenge(later).reason
    assert rarebird("models", "promote", "models", (first := challenge(table, **by_id)).folder).code == 0
    assert challenge(later, **by_id).scores["rows"] == read_json(first.folder / "metrics.json")["test"]["rows"]


def test_a_new_goal_does_not_pass_for_promoted(challenge, rarebird, table):
    run = challenge(table).folder
    assert "The champion is unchanged" in rarebird("decide", run, "f_beta").out
    assert not (run / "promotion.json").exists()
    assert "with its goal changed to f_beta" in rarebird("stage", "promote", run).out
