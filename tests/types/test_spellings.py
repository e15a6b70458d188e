"""Values as people really write them are read as they were meant, or the user is told."""

import json
import uuid
import warnings
from datetime import date
from decimal import Decimal

import numpy as np
import onnxruntime
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import rarebird as package
from rarebird.estimators import BalancedForestClassifier
from rarebird.io.formats import text as text_files
from rarebird.model.export import as_onnx
from tests.support import read_json, settings

N_ROWS = 1500
KEEP_ALL = settings({"select.method": "none"})
MOMENTS = pd.Series(pd.to_datetime(np.random.default_rng(0).integers(16 * 10**8, 17 * 10**8, N_ROWS), unit="s"))


def telling(values, is_risky=None):
    """A table whose label follows from column x: by default, from whether it holds the first of the values."""
    rng = np.random.default_rng(1)
    x = pd.Series(values if len(values) == N_ROWS else rng.choice(np.array(values, object), N_ROWS))
    is_risky = x == values[0] if is_risky is None else is_risky
    label = np.where(rng.random(N_ROWS) < np.where(is_risky, 0.7, 0.01), "fraud", "fine")
    return pd.DataFrame({"x": x, "noise": rng.random(N_ROWS).round(5), "label": label})


@pytest.fixture
def fit(train):
    return lambda *arguments: package.load(train(*arguments, *KEEP_ALL))


@pytest.fixture
def inspect(rarebird, save):
    def columns(data, *arguments):
        outcome = rarebird("inspect", save(data) if isinstance(data, pd.DataFrame) else data, "--json", *arguments)
        assert outcome.code == 0, outcome.err
        return {column["name"]: column for column in json.loads(outcome.out)["columns"]}

    return columns


def scores(model, frame):
    with warnings.catch_warnings(action="error"):
        return np.asarray(model.score(frame)["probability"]).tolist()


def categories(model):
    return set(next(each for each in model.model.encoding.features if each.name == "x").categories)


def exported(model, frame):
    """Fed as the manual shows."""
    session = onnxruntime.InferenceSession(as_onnx(model.model))
    inputs = {
        each.name: frame[[each.name]].fillna("").to_numpy(str)
        if "string" in each.type
        else frame[[each.name]].to_numpy(float)
        for each in session.get_inputs()
    }
    return pytest.approx(session.run(None, inputs)[0].tolist(), abs=1e-6)


AMOUNTS = np.random.default_rng(0).integers(10**6, size=N_ROWS) / 100


@pytest.mark.parametrize(
    "table",
    [
        telling(["5%", "10%", "20%", "exempt"]),
        telling(["$5", "€5", "free"]),
        telling([f"${amount:,.2f}" for amount in AMOUNTS], AMOUNTS > 9000),
        telling(["None", "Norm", ">7", ">8"]),
        telling(["NA", "NE", "DE"]),
    ],
    ids=["per cent", "prices", "amounts", "None", "Namibia"],
)
def test_a_file_scores_alike_from_every_reader(table, train, save, rarebird, tmp_path):
    run = train(file := save(table), *KEEP_ALL)
    table.to_json(tmp_path / "new.jsonl", orient="records", lines=True)
    model, expected = package.load(run), scores(package.load(run), table)
    assert read_json(run / "metrics.json")["test"]["roc_auc"] > 0.8
    assert scores(model, pd.read_csv(file)) == scores(model, pl.read_csv(file)) == expected
    assert [model.score(row)["probability"] for row in table[:40].to_dict("records")] == expected[:40]
    for other in (file, save(table, ".parquet"), "new.jsonl"):
        assert "Took" not in rarebird("score", run, other, "--out", "scores.parquet").out
        assert pd.read_parquet("scores.parquet")["probability"].tolist() == expected


TRUTHS = [(True, False), (1, 0), ("t", "f"), ("yes", "no"), ("Y", "N"), ("TRUE", "FALSE"), (1.0, 0.0)]


@pytest.mark.parametrize("trained", TRUTHS[:4], ids=str)
def test_true_and_false_are_one_pair_in_any_spelling(trained, fit):
    model = fit(table := telling(trained))
    spelled = [table.assign(x=np.where(table["x"] == trained[0], *pair)) for pair in TRUTHS]
    assert all(scores(model, each) == scores(model, table) for each in spelled)
    assert {model.score(each.iloc[0].to_dict())["probability"] for each in spelled} == {scores(model, table)[0]}


def test_letters_that_are_codes_are_not_merged_as_truths(fit):
    assert categories(fit(telling(["N", "F", "T"]))) == {"N", "F", "T"}


def test_python_warns_of_what_the_command_line_notes(train, save, rarebird):
    run = train(table := telling(["red", "green"]), *KEEP_ALL)
    new = table.assign(x=table["x"].replace("red", "rouge"), noise=np.nan)
    with pytest.warns(UserWarning, match="unknown categories|No row has") as caught:
        package.load(run).score(new)
    notes = [
        line for line in rarebird("score", run, save(new), "--out", "scores.csv").out.splitlines() if "Note" in line
    ]
    assert [f"Note: {each.message}" for each in caught] == notes
    assert len(notes) == 2
    assert caught[0].filename == __file__
    with pytest.warns(UserWarning, match='unknown categories as missing: 1 cell.* "x"'):
        package.load(run).score({"x": "rouge", "noise": 0.5})
    with pytest.warns(UserWarning, match='unknown categories.* "x"'):
        BalancedForestClassifier(5).fit(table[["x"]], table["label"]).predict(new[["x"]])


@pytest.mark.parametrize("codes", [["0389", "389"], ["250", "250.0", "250.00"], ["9E3314", "9E3538"]], ids=str)
@pytest.mark.parametrize(("suffix", "changes"), [(".csv", {}), (".csv", {"data.nominal": "x"}), (".parquet", {})])
def test_codes_that_read_as_one_number_stay_distinct(codes, suffix, changes, fit, save):
    model = fit(save(table := telling(codes), suffix), *settings(changes))
    assert categories(model) == {code.lower() for code in codes}
    by_code = table.assign(score=scores(model, table)).groupby("x")["score"].mean()
    assert by_code[codes[0]] > 5 * by_code[codes[1:]].max()


@pytest.mark.parametrize("late", ["0389", "V45", "9E3314"])
def test_codes_keep_their_text_though_the_first_rows_are_plain_numbers(late, fit, monkeypatch):
    monkeypatch.setattr(text_files, "CHUNK_BYTES", 5000)
    table = telling(["389", "1.50"] * 700 + [late] * 100)
    assert categories(fit(table)) == {"389", "1.50", late.lower()}


def test_a_number_finds_its_one_category_and_an_ambiguous_one_is_told(fit):
    model = fit(table := telling(["0389", "389", "0042", "250.00"]))
    sure = table[table["x"].isin(["0042", "250.00"])]
    assert scores(model, sure.astype({"x": float})) == scores(model, sure)
    with pytest.warns(UserWarning, match="Could not tell which category"):
        model.score(table.astype({"x": float}))


def test_diagnosis_codes_train_as_a_category(fit):
    codes = [*(f"{250 + i}.{i % 3}0" for i in range(90)), "V45.1", "E885", "V58"]
    assert categories(fit(telling(codes))) == set(map(str.lower, codes))


def test_namibia_is_a_country_and_na_among_other_words_is_missing(fit, inspect):
    table = telling(["NA", "NE", "DE", None])
    assert categories(fit(table)) == {"NA", "NE", "DE"}
    assert inspect(table)["x"]["missing"] == table["x"].isna().sum()
    assert inspect(table := telling(["NA", "red", "green"]))["x"]["missing"] == (table["x"] == "NA").sum()


def test_a_laboratory_s_bounds_are_numbers_and_counted(attempt):
    values = np.random.default_rng(0).uniform(-0.6, 31, N_ROWS).round(2)
    table = telling(np.where(values < 0.2, "<0.2", np.where(values > 30, ">30", values.astype(str))), values > 28)
    outcome, run = attempt(table, *KEEP_ALL)
    assert f'them: {((values < 0.2) | (values > 30)).sum()} cell(s) in "x"' in outcome.out
    with pytest.warns(UserWarning, match="bounds"):
        bounded = package.load(run).score(table)["probability"].tolist()
    assert bounded == scores(package.load(run), table.assign(x=values))


def test_categories_that_are_fractions_match_as_32_bit_floats(fit):
    model = fit(table := telling([0.1, 0.2, 0.7]), "--set", "data.nominal=x")
    narrow = table.astype({"x": np.float32})
    assert scores(model, narrow) == scores(model, narrow.astype({"x": float})) == scores(model, table)


def test_an_export_knows_categories_as_training_spelled_them(fit):
    model = fit(table := telling(["İstanbul", "1E5", "\N{FULLWIDTH LATIN CAPITAL LETTER A}BC", " McCoy", "Straße"]))
    assert scores(model, table) == exported(model, table)


def test_a_time_of_day_is_the_same_from_text_and_from_parquet(fit, save):
    table = telling(MOMENTS.dt.time.tolist(), MOMENTS.dt.hour < 3)
    from_text, from_parquet = fit(table), fit(save(table, ".parquet"))
    assert from_text.columns == ["noise", "x"]
    assert scores(from_text, table) == scores(from_parquet, table.astype({"x": str}))


DAYS = MOMENTS.dt.normalize()
AS_WRITTEN = {
    "digits": (DAYS, DAYS.dt.strftime("%Y%m%d")),
    "months": (DAYS - pd.to_timedelta(DAYS.dt.day - 1, "D"), DAYS.dt.strftime("%b-%Y")),
    "unix_s": (MOMENTS, MOMENTS.astype("datetime64[s]").astype(int)),
    "unix_ms": (MOMENTS, MOMENTS.astype("datetime64[ms]").astype(int)),
    "unix_ns": (MOMENTS, MOMENTS.astype("datetime64[ns]").astype(int)),
    "excel": (DAYS, (DAYS - pd.Timestamp("1899-12-30")).dt.days),
}


@pytest.mark.parametrize("style", AS_WRITTEN)
def test_dates_in_other_forms_are_dates_as_features_and_as_the_split_s_time(style, fit, train):
    meant, written = AS_WRITTEN[style]
    iso = telling(meant.tolist(), meant.dt.day_of_week == 6).rename(columns={"x": "booking_date"})
    model, other = fit(iso.assign(booking_date=written)), iso.assign(booking_date=written)
    assert scores(model, other) == scores(model, iso) == scores(fit(iso), iso)
    assert scores(model, other) == exported(model, (iso if style == "months" else other).astype({"booking_date": str}))

    by_time = settings({"split.time": "t", "split.gap": 30})
    rows = [
        read_json(train(each.rename(columns={"booking_date": "t"}), *by_time) / "metrics.json")["rows"]
        for each in (iso, other)
    ]
    assert rows[0] == rows[1]


def test_amounts_and_ids_in_the_range_of_dates_stay_what_they_are(inspect):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {"salary": rng.integers(30_000, 50_000, 500), "account_id": rng.integers(10**9, 10**9 + 99, 500)}
    )
    assert [column["type"] for column in inspect(table).values()] == ["number", "id"]


def test_a_scored_column_may_show_its_own_order_of_day_and_month(train, save, rarebird, monkeypatch):
    monkeypatch.setattr(text_files, "CHUNK_BYTES", 3000)
    run = train(table := telling(DAYS.tolist(), DAYS.dt.day_of_week == 6), *KEEP_ALL)
    table = table.sort_values("x", key=lambda days: days.dt.day)  # The first parts leave it open.
    new, expected = table.assign(x=table["x"].dt.strftime("%d/%m/%Y")), scores(package.load(run), table)
    assert rarebird("score", run, save(new), "--out", "scores.parquet").code == 0
    assert pd.read_parquet("scores.parquet")["probability"].tolist() == scores(package.load(run), new) == expected
    outcome = rarebird("score", run, save(new[:50]), "--out", "scores.parquet")
    assert (outcome.code, "data.day_first" in outcome.err) == (2, True)


@pytest.mark.parametrize("offsets", [["-05:00"], ["-05:00", "+09:00", "+01:00"]], ids=["one", "mixed"])
def test_the_local_hour_survives_an_offset(offsets, fit):
    local = telling(MOMENTS.astype(str).tolist(), MOMENTS.dt.hour < 2)
    model = fit(written := local.assign(x=local["x"] + np.resize(offsets, N_ROWS)))
    assert scores(model, written) == scores(model, local) == exported(model, written)
    assert np.mean(scores(model, local[MOMENTS.dt.hour < 2])) > 0.5
    in_utc = written.assign(x=pd.to_datetime(written["x"], utc=True))
    if len(offsets) == 1:
        assert scores(model, in_utc) == scores(model, local)
    else:
        with pytest.warns(UserWarning, match="training had local times"):
            model.score(in_utc)


def test_a_model_of_utc_moves_other_offsets_there_and_its_export_refuses_other_spellings(fit):
    table = telling((MOMENTS.astype(str) + "Z").tolist(), MOMENTS.dt.hour < 2)
    model, moved = fit(table), table.assign(x=(MOMENTS - pd.Timedelta("3.5h")).astype(str) + "-03:30")
    assert scores(model, moved) == scores(model, table) == exported(model, moved)
    with pytest.raises(Exception, match="x must be in ISO 8601"):
        exported(model, table.assign(x="17/08/2024"))


def test_spark_s_far_dates_are_read(train, rarebird, tmp_path):
    table = pa.Table.from_pandas(telling(["red", "green"])).append_column(
        "until", pa.array([date(9999, 12, 31)] * N_ROWS).cast(pa.timestamp("us"))
    )
    pq.write_table(table, tmp_path / "spark.parquet", use_deprecated_int96_timestamps=True, store_schema=False)
    rarebird("score", train(tmp_path / "spark.parquet"), "spark.parquet", "--keep", "until", "--out", "scores.parquet")
    assert pq.read_table("scores.parquet")["until"][0].as_py().date() == date(9999, 12, 31)


KEYS = [4 * 10**18 + i for i in range(30)]
UUIDS = [uuid.UUID(int=7**40 + i) for i in range(30)]


@pytest.mark.parametrize(
    "forms",
    [
        [pa.array(map(Decimal, KEYS), pa.decimal128(38)), pa.array(KEYS), pa.array(map(str, KEYS))],
        [pa.array(UUIDS), pa.array(map(str, UUIDS)), pa.array(str(each).upper() for each in UUIDS)],
    ],
    ids=["decimal", "uuid"],
)
def test_long_keys_are_exact_in_every_form(forms, fit, tmp_path):
    table = pa.Table.from_pandas(telling(list(range(30))))
    tables = [table.set_column(0, "x", form.take(table["x"].combine_chunks())) for form in forms]
    pq.write_table(tables[0], tmp_path / "keys.parquet")
    model = fit(tmp_path / "keys.parquet")
    assert len(categories(model)) == 30
    assert scores(model, tables[0]) == scores(model, tables[1]) == scores(model, tables[2])
    assert model.score(tables[0].to_pylist()[0])["probability"] == scores(model, tables[0])[0]


def test_arff_may_start_with_many_comments_and_declare_its_dates(inspect, tmp_path):
    comments = "% a line, of; a long licence\n" * 67
    header = '@relation r\n@attribute when date "dd/MM/yyyy"\n@attribute label {a,b}\n@data\n'
    (file := tmp_path / "table.arff").write_text(comments + header + "01/02/2024,a\n03/04/2024,b\n")
    when = inspect(file)["when"]
    assert (when["type"], when["format"], when["reason"]) == ("datetime", "%d/%m/%Y", "the file says so")


@pytest.mark.parametrize(
    ("positives", "negatives"), [([">50K", ">50K."], ["<=50K", "<=50K."]), (["yes", "Y", "1"], ["no", "false"])]
)
def test_a_class_in_several_spellings_is_one(positives, negatives, train):
    table = telling(["red", "green", "blue"])
    labels = np.where(table["label"] == "fraud", np.resize(positives, N_ROWS), np.resize(negatives, N_ROWS))
    rows = read_json(train(table.assign(label=labels), "--positive", positives[0]) / "metrics.json")["rows"]
    assert sum(counts[1] for counts in rows.values()) == (table["label"] == "fraud").sum()


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
def test_a_last_row_of_totals_is_set_aside_and_noted(suffix, attempt, rarebird, tmp_path, fit):
    table = telling(AMOUNTS, AMOUNTS > 9000)
    total = pd.concat([table, pd.DataFrame({"x": ["Total"], "noise": [table["noise"].sum()]})])
    (total.to_csv if suffix == ".csv" else total.to_excel)(file := tmp_path / f"total{suffix}", index=False)
    outcome, run = attempt(file, *KEEP_ALL)
    assert "1 last row(s) of totals" in outcome.out
    assert "1 last row(s) of totals" in rarebird("score", run, file, "--out", "scores.parquet").out
    assert pd.read_parquet("scores.parquet")["probability"].tolist() == scores(fit(table), table)


def test_a_category_named_total_is_no_row_of_totals(rarebird, save):
    table = pd.DataFrame({"brand": ["Total", "Shell", "Total"], "litres": [1, 2, 3]})
    assert json.loads(rarebird("inspect", save(table), "--json").out)["rows"] == 3


def test_a_saved_index_is_left_out(train, tmp_path):
    noise = [pd.DataFrame({"x": np.random.default_rng(n).random(n), "label": n < 200}) for n in (950, 951, 100)]
    pd.concat(noise).to_csv(tmp_path / "saved.csv")
    assert package.load(train(tmp_path / "saved.csv", *KEEP_ALL)).columns == ["x"]
    assert package.load(train(pd.read_csv(tmp_path / "saved.csv"), *KEEP_ALL)).columns == ["x"]


@pytest.mark.parametrize("nest", ['{"k%d": 1}', '[{"k%d": 1}]'])
def test_json_with_a_new_key_on_each_line_is_refused_early(nest, rarebird, tmp_path):
    lines = (f'{{"label": {i % 2}, "seen": {nest % i}}}\n' for i in range(60_000))
    (tmp_path / "keys.jsonl").write_text("".join(lines))
    outcome = rarebird("inspect", "keys.jsonl")
    assert outcome.code == 2
    assert "different keys in its first" in outcome.err
    assert "60,0" not in outcome.err


def test_the_recipe_sets_types_formats_and_roles_and_inspect_says_why(inspect, fit, rarebird, save):
    table = telling([1, 2, 3]).assign(
        when=DAYS.dt.strftime("%d%m%Y"), key=np.arange(N_ROWS) * 1000, shop=np.arange(N_ROWS) % 7
    )
    changes = {"data.types": "{x: category}", "data.formats": "{when: '%d%m%Y'}", "data.row_id": "key"}
    columns = inspect(table, *settings(changes | {"split.group": "shop"}))
    assert [(columns[name]["type"], columns[name]["role"]) for name in ("x", "when", "key", "shop")] == [
        ("category", None),
        ("datetime", None),
        ("id", "row id"),
        ("number", "entity"),
    ]
    assert 'Read "x" as category: data.types says so.' in rarebird("inspect", save(table), *settings(changes)).out
    model = fit(table, *settings(changes))
    assert scores(model, table) == scores(model, table.assign(when=DAYS))


def test_a_cell_that_cannot_be_read_is_placed_and_not_quoted(attempt, train, rarebird, save, monkeypatch):
    monkeypatch.setattr(text_files, "CHUNK_BYTES", 3000)
    table = telling(AMOUNTS, AMOUNTS > 9000)
    stray = table.astype({"x": str})
    stray.loc[1200, "x"] = "ann@example.org"
    refusals = [
        attempt(stray, "--set", "gate.types={x: numeric}")[0],
        rarebird("score", train(table), save(stray), "--out", "s.csv"),
    ]
    for outcome in refusals:
        assert 'row 1,201 has a cell of the form "xxx@xxxxxxx.xxx"' in outcome.err
        assert "example" not in outcome.err + outcome.out


def test_an_estimator_reads_a_frame_as_a_run_does():
    table = telling([f"${amount:,.2f}" for amount in AMOUNTS], AMOUNTS > 9000)
    X = table[["x"]].assign(online=np.resize(["yes", "no"], N_ROWS), when=MOMENTS.astype(str))
    plain = pd.DataFrame({"x": AMOUNTS, "online": np.resize([True, False], N_ROWS), "when": MOMENTS})
    fitted = BalancedForestClassifier(10).fit(X, table["label"])
    np.testing.assert_array_equal(fitted.predict_proba(X), fitted.predict_proba(plain))
    assert fitted.score(plain, table["label"]) > 0.9


def test_inspect_gives_no_range_for_codes_or_dates_that_are_written_as_numbers(inspect):
    columns = inspect(telling(["007", "120"]).assign(day=DAYS.dt.strftime("%Y%m%d")))
    assert [columns[name]["max"] is None for name in ("x", "day", "noise")] == [True, True, False]
