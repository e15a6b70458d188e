"""A model with history features: posted events count, once, and survive a restart or a promotion."""

import json
import sqlite3
from contextlib import closing

import pandas as pd
import pytest

import rarebird as package
from benchmarks.events import card_events
from rarebird.errors import InputError
from rarebird.model.registry import find_model
from rarebird.serving import service as service_module
from rarebird.serving.journal import FILE
from rarebird.serving.rows import BadRequest
from rarebird.serving.service import Service
from tests.serving.server import serving

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

ID, LABEL = "transaction_id", "fraud"
QUICK = {"split.gap": 7, "train.learners": ["boost"], "train.boost.rounds": 30}


@pytest.fixture(scope="module")
def table():
    """More terminals have a month of fraud than usual, so that even a small model reads earlier labels."""
    table = card_events(12_000, 0).to_pandas()
    days = table["timestamp"].dt.day_of_year - table["terminal_id"] * 37 % 400 + 30
    return table.assign(fraud=table[LABEL] | days.between(0, 30))


@pytest.fixture(scope="module")
def run(table, tmp_path_factory):
    run = package.run(table[:10_000], LABEL, settings=QUICK, out=tmp_path_factory.mktemp("events") / "run")
    assert run.model.model.encoding.history.layout.classes
    return run


@pytest.fixture(scope="module")
def events(table):
    """The 20 days after training, with their labels."""
    later = table[10_000:].astype({"timestamp": str})
    return json.loads(later.to_json(orient="records"))


@pytest.fixture
def start(run, tmp_path):
    """Start a service in this process, in place of any earlier one."""
    started = []

    def start():
        if started:
            started.pop().close()
        started.append(Service(find_model(run.folder), tmp_path / "state"))
        return started[0]

    yield start
    started.pop().close()


def unlabelled(rows):
    return [{name: cell for name, cell in row.items() if name != LABEL} for row in rows]


def bare(rows, label):
    return [{ID: row[ID], LABEL: label} for row in rows]


def as_one_batch(run, rows, labelled=()):
    model = package.load(run)
    if labelled:
        model.history.add(pd.DataFrame(labelled))
    return model.score(pd.DataFrame(unlabelled(rows))).to_dict("records")


def scores(service, rows):
    return service.score(rows, 0)[0]


def journal(folder):
    with closing(sqlite3.connect(folder / FILE)) as database:
        return [json.loads(text) for (text,) in database.execute("select row from entries")]


def test_rows_lists_and_repeats_score_as_one_batch_across_a_kill(run, events, tmp_path):
    expected, files = as_one_batch(run, events, events[:600]), sorted(find_model(run.folder).children())
    with serving(run.folder, tmp_path) as server:
        assert [server.post("/score", row) for row in events[:45]] == expected[:45]
        assert server.post("/score", events[45:50]) == expected[45:50]
        for _ in range(2):
            assert server.post("/score", events[50:500]) == expected[50:500]
        assert server.post("/labels", [{ID: row[ID], LABEL: row[LABEL]} for row in events[:500]])["n_labels"] == 500
        assert server.post("/labels", events[500:600]) == {"n_labels": 100, "n_ignored": 0}
    with serving(run.folder, tmp_path) as server:
        assert server.post("/score", events[550:]) == expected[550:] != as_one_batch(run, events[550:])
        assert server.log.read_text().count("The history has no labels") == 1
    assert sorted(find_model(run.folder).children()) == files
    (state,) = (tmp_path / "rarebird").iterdir()
    assert (len(journal(state)), (state / FILE).stat().st_mode & 0o077) == (len(events) + 600 - 50, 0)


def test_a_label_sent_for_scoring_is_neither_read_nor_kept(run, events, start, tmp_path):
    assert scores(start(), [row | {LABEL: 1} for row in events]) == as_one_batch(run, events)
    assert scores(start(), events[-500:]) == as_one_batch(run, events)[-500:]
    assert journal(tmp_path / "state") == unlabelled(events)


def test_a_list_that_mixes_text_and_numbers_counts_its_own_rows(run, events, start):
    mixed = [row | {"amount": str(row["amount"])} if i % 2 else row for i, row in enumerate(events)]
    assert scores(start(), mixed) == as_one_batch(run, events)


def test_the_latest_label_counts_also_after_a_restart(run, events, start):
    service, early, late = start(), events[:500], events[-500:]
    scores(service, events)
    for label in (1, 0, 1):
        service.label(bare(early, label))
    scores(service, early)
    expected = as_one_batch(run, events, [row | {LABEL: 1} for row in early])[-500:]
    assert scores(service, late) == scores(start(), late) == expected != as_one_batch(run, events)[-500:]


def test_a_label_for_an_unknown_id_is_ignored_also_after_a_restart(run, events, start):
    service = start()
    scores(service, events[:300])
    assert service.label(bare(events[:500], 1))[0] == 300
    scores(service, events)
    expected = as_one_batch(run, events, [row | {LABEL: 1} for row in events[:300]])[-500:]
    assert scores(service, events[-500:]) == scores(start(), events[-500:]) == expected


def test_a_row_with_no_time_is_scored_as_the_model_does(run, events, start):
    row = events[0] | {"timestamp": None}
    assert scores(start(), [row]) == scores(start(), [row]) == [run.model.score(row)]


@pytest.mark.parametrize(
    ("route", "change"),
    [
        ("score", {"amount": "much"}),
        ("score", {"timestamp": "yesterday"}),
        ("score", {"timestamp": [1]}),
        ("label", {"amount": "much"}),
        ("label", {"timestamp": True}),
        ("label", {LABEL: "perhaps"}),
        ("label", {LABEL: None}),
    ],
)
def test_a_refused_request_records_nothing(run, events, start, tmp_path, route, change):
    service, rows = start(), [*events[:500], events[500] | change]
    with pytest.raises(BadRequest) as refusal:
        scores(service, rows) if route == "score" else service.label(rows)
    assert (refusal.value.field, refusal.value.row, journal(tmp_path / "state")) == (*change, 500, [])
    assert scores(service, events[500:900]) == as_one_batch(run, events[500:900])


def test_wild_times_drop_nothing(run, events, start):
    service = start()
    for rows in (events[:1], events[:999], events):
        scores(service, [rows[-1] | {ID: -len(rows), "timestamp": "2026-06-01 00:00:00"}, *rows])
    scores(service, [row | {ID: -row[ID], "timestamp": "2199-01-01 00:00:00"} for row in events])
    assert scores(start(), events[1000:]) == as_one_batch(run, events)[1000:]


def test_old_events_and_their_labels_are_dropped(run, events, start, tmp_path):
    service = start()
    scores(service, events)
    service.label(bare(events[:100], 1))
    later = [row | {ID: -row[ID], "timestamp": row["timestamp"].replace("2025", "2026")} for row in events]
    scores(service, later)
    assert journal(tmp_path / "state") == unlabelled(later)
    assert scores(service, events[-100:]) != as_one_batch(run, events)[-100:]


def test_a_new_champion_gets_the_events_posted_before_and_during_its_replay(run, events, start, monkeypatch):
    service, add = start(), service_module.Replay.add
    scores(service, events[:1000])

    def add_while_a_request_comes(replay, entries):
        if not replay.last_number:
            scores(service, events[1000:1500])
        add(replay, entries)

    monkeypatch.setattr(service_module, "_ENTRIES_AT_ONCE", 400)
    monkeypatch.setattr(service_module.Replay, "add", add_while_a_request_comes)
    service.switch(find_model(run.folder))
    assert scores(service, events[1500:]) == as_one_batch(run, events)[1500:]


def test_a_replay_leaves_out_only_the_rows_that_cannot_be_read(run, events, start, tmp_path, caplog):
    scores(start(), events[:500])
    with closing(sqlite3.connect(tmp_path / "state" / FILE)) as database, database:
        database.execute("update entries set row = json_set(row, '$.timestamp', 'yesterday') where number = 8")
    assert scores(start(), events[500:]) == as_one_batch(run, events[:7] + events[8:])[499:]
    assert "cannot read 1 row(s)" in caplog.text


def test_a_state_folder_in_use_or_damaged_is_refused(run, start, tmp_path):
    start()
    with pytest.raises(InputError, match="Another server"):
        Service(find_model(run.folder), tmp_path / "state")
    (tmp_path / FILE).write_text("Not a database. " * 100)
    with pytest.raises(InputError, match="cannot be opened"):
        Service(find_model(run.folder), tmp_path)
