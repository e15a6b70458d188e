"""A model with history features, through every way of scoring."""

import json
import pickle
import shutil
import warnings
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import onnxruntime
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pyspark.sql import SparkSession
from sklearn.metrics import average_precision_score

import rarebird as api
from benchmarks.events import card_events
from rarebird.errors import InputError
from rarebird.io import Location
from rarebird.monitoring.ledger import Ledger
from tests.support import model_bytes, read_json

QUICK = {"split.gap": 7, "train.learners": ["boost"], "train.boost.rounds": 60, "split.inner_folds": 1}
QUICK |= {"report.baseline": False, "promote.method": "better"}
CUT = pd.Timestamp("2025-03-25")


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    folder, events = tmp_path_factory.mktemp("cards"), card_events(40_000, 3).to_pandas()
    train, later = events[events.timestamp < CUT], events[events.timestamp >= CUT].reset_index(drop=True)
    result = api.run(as_text(train), "fraud", settings=QUICK, out=folder / "first")
    expected = result.model.score(later, history=events)["probability"].to_numpy()
    return SimpleNamespace(folder=folder, run=result.folder, events=events, train=train, later=later, expected=expected)


@pytest.fixture
def model(job):
    return api.load(job.run)


@pytest.fixture
def session(spark):
    spark.map(abs, [0])  # It starts when it is first used.
    return SparkSession(spark._context)


def as_text(events):
    """Spark would give the times a zone."""
    return events.astype({"timestamp": str})


def scores_in(path):
    return pd.read_parquet(path)["probability"].to_numpy()


def test_history_is_found_takes_the_ids_place_and_lifts_the_later_score(job, tmp_path):
    features = read_json(Path(job.run, "features.json"))
    assert features["built"][0]["family"] == "history"
    assert any("terminal_id" in name and "fraud = 1" in name for name in features["kept"])
    plain = api.run(job.train, "fraud", settings=QUICK | {"features.entities": "none"}, out=tmp_path / "plain").model
    assert plain.history is None
    without = average_precision_score(job.later.fraud, plain.score(job.later)["probability"])
    assert average_precision_score(job.later.fraud, job.expected) > without + 0.2


def test_the_model_is_the_same_on_spark_and_for_rows_in_another_order(job, tmp_path, session):
    frame = session.createDataFrame(
        pa.Table.from_pandas(as_text(job.train).sample(frac=1, random_state=0), preserve_index=False)
    )
    api.run(frame.repartition(3), "fraud", settings=QUICK, out=tmp_path / "run")
    assert model_bytes(tmp_path / "run") == model_bytes(job.run)


def test_the_state_is_bounded_by_the_longest_window(job, model):
    is_recent = job.train.timestamp >= CUT - pd.Timedelta(model.history.reach, "s")
    assert is_recent.sum() <= model.history.memory.n_events < 1.05 * is_recent.sum() < len(job.train)


def test_files_in_any_form_and_any_overlap_give_the_frames_scores(job, rarebird, save):
    shouting = job.events.rename(columns=str.upper).sample(frac=1, random_state=1)
    narrow = job.later.astype({"amount": "float32"}).drop(columns="transaction_id")
    for history in (
        [save(shouting, sep=";", decimal=",")],
        [save(job.later[:5000]), save(job.later[4000:], ".parquet")],
    ):
        outcome = rarebird(
            "score", job.run, save(job.later), "--out", "s.parquet", *(f"--history={each}" for each in history)
        )
        assert "The history has no" not in outcome.out
        assert_array_equal(scores_in("s.parquet"), job.expected)
    rarebird("score", job.run, save(narrow, ".parquet"), "--out", "s.parquet", "--history", save(job.events))
    assert np.mean(abs(scores_in("s.parquet") - job.expected) < 1e-9) > 0.99


def test_single_rows_get_the_batchs_scores_as_events_and_labels_arrive(job, model):
    rows = as_text(job.later[:3500]).to_dict("records")
    found = []
    for row in rows:
        found.append(model.score(row)["probability"])
        model.history.add({name: value for name, value in row.items() if name != "fraud"})
        assert model.history.label({"transaction_id": row["transaction_id"], "fraud": row["fraud"]}) == 1
    assert job.later.timestamp[3499] - CUT > pd.Timedelta(9, "D")
    assert_allclose(found, job.expected[:3500], atol=1e-12)
    assert pickle.loads(pickle.dumps(model)).score(rows[-1])["probability"] == found[-1]


def test_a_history_counts_for_one_call_alone(job, model, save):
    row = job.later.iloc[-1].to_dict()
    for history in (job.events, save(job.events)):
        assert model.score(row, history=history)["probability"] == pytest.approx(job.expected[-1], abs=1e-12)
    with pytest.warns(UserWarning, match="no events from 2025-03-2"), pytest.warns(UserWarning, match="no labels"):
        model.score(row)


def test_neither_the_future_nor_a_label_not_yet_known_nor_the_tables_own_labels_change_a_score(job, model):
    now, events = pd.Timestamp("2025-04-10"), job.events
    is_past, is_known = events.timestamp <= now, events.timestamp <= now - pd.Timedelta(7, "D")
    changed = events.assign(amount=events.amount.where(is_past, 999), fraud=events.fraud.where(is_known, 1))
    early = job.later[job.later.timestamp <= now]
    assert_array_equal(model.score(early.assign(fraud=1), history=changed)["probability"], job.expected[: len(early)])
    with warnings.catch_warnings(action="ignore"):
        assert_array_equal(model.score(job.later), model.score(job.later.drop(columns="fraud")))
        assert not np.array_equal(model.score(job.later)["probability"], job.expected)


def test_a_hole_before_the_rows_is_told(job, rarebird, save):
    rows = job.later[job.later.timestamp >= "2025-04-05"]
    for command in ("score", "features"):
        outcome = rarebird(command, job.run, save(rows), "--out", f"{command}.csv")
        assert "The history has no events from 2025-03-2" in " ".join(outcome.out.split())


def test_a_history_that_lacks_a_column_or_holds_a_stray_is_refused(job, model, rarebird, save):
    with pytest.raises(InputError, match='The history lacks "timestamp"'):
        model.score(job.later, history=job.events.drop(columns="timestamp"))
    stray = job.events.astype({"amount": object})
    stray.loc[700, "amount"] = "lots"
    outcome = rarebird("score", job.run, save(job.later), "--out", "s.csv", "--history", file := save(stray))
    assert (outcome.code, file.name in outcome.err, '"amount"' in outcome.err) == (2, True, True)
    assert not Path("s.csv").exists()


def test_evaluate_replays_the_tables_labels(job, rarebird, save):
    scores = json.loads(rarebird("evaluate", job.run, file := save(job.later), "--json").out)
    assert scores["average_precision"] == pytest.approx(average_precision_score(job.later.fraud, job.expected))
    assert scores.keys() == read_json(Path(job.run, "metrics.json"))["test"].keys()
    assert f"{scores['average_precision']:.3f}" in rarebird("evaluate", job.run, file).out
    unlabelled = rarebird("evaluate", job.run, save(job.later.drop(columns="fraud")))
    assert (unlabelled.code, '"fraud"' in unlabelled.err) == (2, True)


def test_a_test_set_is_reported_as_evaluate_finds_it(job, rarebird, save, tmp_path):
    result = api.run(
        job.train,
        "fraud",
        test=job.later,
        settings=QUICK | {"split.inner_folds": 2, "promote.method": "none"},
        out=tmp_path / "run",
    )
    scores = json.loads(rarebird("evaluate", result.folder, save(job.later), "--json").out)
    assert scores["average_precision"] == pytest.approx(result.metrics["test"]["average_precision"])


def test_written_features_are_those_of_the_definition(job, rarebird, save):
    recipe = {"data": {"label": "fraud"}, "split": {"gap": 7}}
    recipe["features"] = {"entities": ["Terminal_ID"], "values": "amount", "windows": ["10d"]}
    Path("r.yaml").write_text(json.dumps(recipe))
    assert rarebird("features", "r.yaml", save(job.train), "--out", "f.parquet").code == 0
    written, name = pd.read_parquet("f.parquet"), "rate of fraud = 1 for this terminal_id in 10 days"
    assert not any("this customer_id in" in each and "terminal_id" not in each for each in written)
    for row in job.train[job.train.fraud == 1][-20:].itertuples():
        days = (row.timestamp - job.train.timestamp) / pd.Timedelta(1, "D")
        known = job.train.fraud[(job.train.terminal_id == row.terminal_id) & (days >= 7) & (days < 17)]
        assert written[name][row.Index] == pytest.approx(known.mean(), nan_ok=True)


def test_with_no_gap_no_feature_reads_labels_and_the_summary_says_what_a_gap_would_add(job, tmp_path):
    result = api.run(job.train, "fraud", settings=QUICK | {"split.gap": 0}, out=tmp_path / "run")
    assert result.model.history.memory.history.layout.classes is None
    assert any("Set split.gap" in note for note in result.metrics["notes"])


def test_a_named_numeric_time_tells_apart_rows_that_are_otherwise_equal(tmp_path):
    """A login is suspect if it is its user's fourth or later within six steps."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {"step": rng.integers(1000, size=12_000), "user": rng.choice([f"u{n}" for n in range(60)], 12_000)}
    )
    table = table.drop_duplicates()
    earlier = table.groupby("user").step.transform(lambda steps: [steps.between(at - 6, at - 1).sum() for at in steps])
    settings = QUICK | {
        "split.time": "step",
        "split.gap": 0,
        "gate.actions": {"duplicates": "warn", "conflicts": "warn"},
    }
    result = api.run(table.assign(suspect=earlier >= 3), "suspect", settings=settings, out=tmp_path / "run")
    assert "events of this user in 6 of step" in result.features
    assert result.metrics["test"]["average_precision"] > 0.99


def test_a_spark_frame_gets_the_same_scores_in_order(job, model, session):
    frame = session.createDataFrame(as_text(job.later[:4000]))
    for history in (session.createDataFrame(as_text(job.events)), job.events):
        assert_array_equal(model.score(frame, history=history).toPandas()["probability"], job.expected[:4000])


def test_an_export_takes_the_history_features_as_inputs(job, model, rarebird):
    assert rarebird("export", job.run, "--onnx", "m.onnx").code == 0
    inputs = model.onnx_inputs(job.later, history=job.events)
    assert_allclose(onnxruntime.InferenceSession("m.onnx").run(["probability"], inputs)[0], job.expected, atol=1e-6)


def test_reasons_name_the_history_feature(job, model):
    top = model.score(job.later, reasons=1, history=job.events).nlargest(50, "probability")
    assert top["reason_1"].str.contains("this terminal_id").any()


class Feed:
    """Daily files of the later rows, and their labels."""

    def __init__(self, job, rarebird):
        shutil.copytree(job.folder / "models", "models")
        Path("r.yaml").write_text("score: {path: new, key: transaction_id, labels: labels/*.csv, settle: 0}")
        self._job, self._rarebird = job, rarebird
        self.days = (job.later.timestamp - CUT).dt.days
        for folder in ("new", "labels"):
            Path(folder).mkdir()

    def arrive(self, *days):
        for day in days:
            rows = self._job.later[self.days == day]
            rows.assign(fraud=1 - rows.fraud).to_csv(f"new/{99 - day}.csv", index=False)
            rows[["transaction_id", "fraud"]].to_csv(f"labels/{day}.csv", index=False)
        return self._rarebird("score-new", "r.yaml", ".")

    def differences(self, expected, days):
        scores = pd.read_parquet("scores").astype({"transaction_id": int}).set_index("transaction_id")["probability"]
        assert scores.index.is_unique
        is_wanted = self.days.isin(days)
        return abs(scores[self._job.later.transaction_id[is_wanted]].to_numpy() - expected[is_wanted]).max()


def test_daily_files_get_the_batchs_scores_through_faults_repeats_and_deletions(job, rarebird, monkeypatch):
    feed = Feed(job, rarebird)
    assert feed.arrive(*range(9)).code == 0
    with monkeypatch.context() as patch:
        patch.setattr(Ledger, "record", lambda *_: (_ for _ in ()).throw(OSError("No space left on device")))
        assert feed.arrive(9).code == 1
    for file in Path("new").glob("9[1-9].csv"):
        file.unlink()
    outcome = feed.arrive(10)
    assert "The history has no" not in outcome.out
    assert feed.differences(job.expected, range(11)) == 0
    assert "no events from" in " ".join(feed.arrive(13).out.split())
    feed.arrive(12, 11)
    feed.arrive(14)
    assert feed.differences(job.expected, [11, 12, 14]) == 0


def test_a_corrected_file_replaces_its_events_and_a_refused_one_has_none(job, rarebird):
    feed = Feed(job, rarebird)
    first = job.later[feed.days == 0]
    first.assign(amount=first.amount * 100).to_csv("new/99.csv", index=False)
    feed.arrive()
    shutil.rmtree("scores")
    first.assign(amount=None, transaction_id=first.transaction_id + 10**6).to_csv("new/blank.csv", index=False)
    assert "Refused 1 file" in feed.arrive(0, 1).err
    assert feed.differences(job.expected, [0, 1]) == 0


def test_a_row_does_not_see_itself_in_a_history_with_coarser_times(job, model):
    rows = job.later[:1500].assign(timestamp=job.later.timestamp[:1500] + pd.Timedelta(250, "ms"))
    expected = model.score(rows)["probability"]
    assert_array_equal(model.score(rows, history=job.later[:1500].drop(columns="fraud"))["probability"], expected)
    for i in range(1490, 1500):
        found = model.score(rows.loc[i].to_dict(), history=pd.concat([rows[:i], job.later[i : i + 1]]))
        assert found["probability"] == pytest.approx(expected[i], abs=1e-12)


def test_misdated_rows_and_a_saved_index_change_neither_the_state_nor_the_windows(job, model, tmp_path):
    train = job.train.assign(timestamp=job.train.timestamp.astype("datetime64[ms]"))
    train.loc[train.index[train.fraud == 1][:2], "timestamp"] = pd.to_datetime(["1970-01-01", "2034-01-01"])
    train.rename(columns={"transaction_id": "z_id"}).to_csv(tmp_path / "train.csv")
    trained = api.run(tmp_path / "train.csv", "fraud", settings=QUICK, out=tmp_path / "run").model
    assert (trained.history.row_id, trained.history.reach) == ("z_id", model.history.reach)
    assert trained.history.memory.n_events == pytest.approx(model.history.memory.n_events, rel=0.02)
    with pytest.warns(UserWarning, match="no events from"), pytest.warns(UserWarning, match="no labels"):
        trained.score(job.later[-100:])


def test_a_new_champion_takes_over_the_history_and_old_files_are_let_go(job, rarebird, tmp_path):
    feed, changes = Feed(job, rarebird), {"features.windows": ["1h", "3d"], "promote.method": "none"}
    feed.arrive(*range(4))
    second = api.run(job.train, "fraud", settings=QUICK | changes, out=tmp_path / "second")
    assert rarebird("models", "promote", "models", second.folder).code == 0
    for file in Path("new").iterdir():
        file.unlink()
    feed.arrive(*range(4, 16))
    expected = second.model.score(job.later, history=job.events)["probability"].to_numpy()
    assert feed.differences(expected, range(4, 16)) == 0
    assert 10 <= len(Ledger(Location.of("scoring")).copies()) <= 13


def test_a_champion_is_challenged_with_its_own_history(job, tmp_path):
    shutil.copytree(job.folder / "models", tmp_path / "models")
    result = api.run(job.events, "fraud", settings=QUICK | {"features.entities": "none"}, out=tmp_path / "plain")
    outcome = read_json(Path(result.folder, "promotion.json"))
    assert not outcome["promoted"]
    assert outcome["scores"]["champion"] > outcome["scores"]["challenger"] + 0.1


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"features.entities": ["client"]}, 'features.entities is "client"'),
        ({"features.values": ["customer_id"]}, "read as id"),
        ({"features.windows": ["a week"]}, "such as 30s"),
        ({"features.windows": ["1d"], "split.time": "none", "split.gap": 0}, "no time was found"),
        ({"features.nearby": {"near": {"of": "amount", "hour": 2}}}, "features.nearby.near.hour is not a setting"),
        ({"features.nearby": {"near": {"hours": 2}}}, "features.nearby.near.of is missing"),
        ({"features.nearby": {"near": {"of": "amount"}}}, "needs a kernel"),
        ({"features.nearby": {"near": {"of": "fraud", "hours": 2}}, "split.gap": 0}, "takes split.gap"),
    ],
)
def test_settings_that_cannot_be_followed_are_refused(job, tmp_path, changes, message):
    with pytest.raises(InputError, match=message):
        api.run(job.train[::4], "fraud", settings=QUICK | changes, out=tmp_path / "run")
