import re

import numpy as np
import pandas as pd
import pytest

from tests.support import model_bytes, read_json


@pytest.fixture
def dated(table):
    """Positives gather on Sundays."""
    rng = np.random.default_rng(0)
    when = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(365 * 24 * 60, size=len(table)), "min")
    is_positive = rng.random(len(table)) < np.where(when.day_of_week == 6, 0.5, 0.02)
    return table.assign(when=when, label=np.where(is_positive, "yes", "no"))


def spelled(table, style):
    return table.assign(when=table["when"].dt.strftime(style))


@pytest.mark.parametrize("style", ["%d/%m/%Y %H:%M", "%m/%d/%y %I:%M %p", "%Y-%m-%dT%H:%M:%S"])
def test_a_date_s_spelling_changes_neither_model_nor_scores(style, dated, train, save, rarebird):
    stored, written = save(dated, ".parquet"), save(spelled(dated, style))
    first, second = train(stored), train(written)
    assert read_json(second / "features.json")["kept"][0] == "when: weekday"
    assert model_bytes(first)["forest/nodes.npy"] == model_bytes(second)["forest/nodes.npy"]
    rarebird("score", second, stored, "--out", "a.csv"), rarebird("score", second, written, "--out", "b.csv")
    assert pd.read_csv("a.csv").equals(pd.read_csv("b.csv"))


def test_dates_that_could_be_read_two_ways_are_not_guessed(dated, attempt):
    early = spelled(dated[dated["when"].dt.day <= 12], "%d/%m/%Y")
    assert "data.day_first" in attempt(early)[0].err
    outcome, run = attempt(early, "--set", "data.day_first=true")
    assert 'Took "when" as dates with the day first' in outcome.out
    assert read_json(run / "features.json")["kept"][0] == "when: weekday"


@pytest.mark.parametrize(("stray", "shown"), [("soon", "soon"), ("12/31/2024", "99/99/9999"), ("45000", "99999")])
def test_a_stray_among_dates_is_refused_by_column_row_and_form(stray, shown, dated, attempt):
    table = spelled(dated, "%d/%m/%Y")
    table.loc[2999, "when"] = stray
    outcome, _ = attempt(table)
    assert outcome.code == 2
    assert re.search(f'Column "when" holds dates.*, but row 3,000 has .*"{shown}"', outcome.err)


def test_free_text_gives_its_telling_words(table, attempt):
    rng = np.random.default_rng(0)
    notes = [" ".join(rng.choice([f"word{i}" for i in range(300)], 8)) for _ in range(len(table))]
    is_marked = rng.random(len(table)) < np.where(table["label"] == "yes", 0.8, 0.03)
    table["note"] = [f"{note}, Überfällig!" if marked else note for note, marked in zip(notes, is_marked, strict=True)]
    outcome, run = attempt(table[["note", "label"]])
    assert 'Took "note" as free text' in outcome.out
    assert read_json(run / "features.json")["kept"][0] == "note: has word 1"
    assert read_json(run / "model" / "model.json")["encoding"]["derived"][0]["fitted"]["words"][0] == "überfällig"
    assert read_json(run / "metrics.json")["test"]["roc_auc"] > 0.8


def test_thousands_of_categories_are_cut_down_and_said_to_be(table, attempt):
    outcome, _ = attempt(table.assign(shop=[f"s{i % 1500}" for i in range(len(table))]))
    assert 'Of the many categories of "shop", only the commonest' in outcome.out
