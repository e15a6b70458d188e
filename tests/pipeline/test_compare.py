import numpy as np
import pytest
from scipy import stats

from rarebird.evaluation import comparison
from tests.support import make_table, read_json, settings

QUICK = ("--recipe", "rosefw-rf", *settings({"train.forest.trees": 20, "select.generations": 10}))


def test_a_grid_runs_on_the_folds_of_a_plain_run_and_shares_its_early_stages(rarebird, save, table, train, browser):
    data, grid = save(table), ("--grid", "train.learners=[forest,nb]", "--grid", "select.keep=[1,4]")
    outcome = rarebird("compare", data, "--label", "label", *QUICK, *grid, "--folds", 3, "--out", "out")
    result = read_json("out/comparison.json")
    by_name = {
        each["name"]: [trial for trial in result["trials"] if trial["candidate"] == each["name"]]
        for each in result["candidates"]
    }
    forest, nb = (by_name[f"train.learners={name} select.keep=4"] for name in ("forest", "nb"))
    run = train(data, *settings({"select.keep": 4, "split.folds": 3}))
    assert [one["roc_auc"] for one in forest] == [each["roc_auc"] for each in read_json(run / "metrics.json")["folds"]]
    assert [each["preprocessing_seconds"] for each in forest] == pytest.approx(
        [each["preprocessing_seconds"] for each in nb]
    )
    for learner in ("forest", "nb"):
        assert [name[-1] for name in by_name if learner in name] == ["4", "1"]
    assert forest[0]["model_megabytes"] > nb[0]["model_megabytes"] > 0
    assert forest[0]["peak_megabytes"] > 50
    assert "Nadeau" in outcome.out

    page = browser.new_page(viewport={"width": 360, "height": 800})
    page.goto((run.parent / "out" / "comparison.html").as_uri())
    assert page.locator("#plot th").all_inner_texts() == list(by_name)
    dots = [dot.bounding_box()["x"] for dot in page.locator("#plot i").all()]
    assert dots == sorted(dots, reverse=True)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_keel_s_pre_cut_folds_are_taken_as_they_are(rarebird, tmp_path, train):
    header = "@relation r\n@attribute amount real\n@attribute Class {yes, no}\n@inputs amount\n@outputs Class\n@data\n"
    for seed, name in enumerate("ab"):
        (tmp_path / "sets" / name).mkdir(parents=True)
        rows = make_table(600, seed)[["amount", "label"]]
        for fold in (0, 1):
            for part, each in {"tra": rows[fold::2], "tst": rows[1 - fold :: 2]}.items():
                file = tmp_path / "sets" / name / f"{name}-2-{fold + 1}{part}.dat"
                file.write_text(header + each.to_csv(header=False, index=False))
    assert rarebird("compare", "sets", *QUICK, "--metric", "g_mean", "--out", "out").code == 0
    result, run = read_json("out/comparison.json"), train(file.with_name("b-2-2tra.dat"), "--test", file, label="Class")
    assert (result["sets"], len(result["trials"])) == (["a", "b"], 4)
    assert result["trials"][-1]["g_mean"] == read_json(run / "metrics.json")["test"]["g_mean"]


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (("--grid", "seed=[1,2]"), "different folds"),
        (("--grid", "select.keep=3"), "needs a list"),
        (("--metric", "auc"), '"roc_auc"'),
        (("--set", "train.learners=none"), "no learner"),
    ],
)
def test_what_cannot_be_compared_is_refused(arguments, complaint, rarebird, save, table):
    outcome = rarebird("compare", save(table), "--label", "label", *arguments)
    assert (outcome.code, complaint in outcome.err) == (2, True), outcome.err


def test_the_paired_tests_are_the_textbook_ones():
    best, *others = np.random.default_rng(0).normal([[0.8], [0.7], [0.78]], 0.02, (3, 10))
    raw = [stats.wilcoxon(best, each).pvalue for each in others]
    assert comparison.p_values(best, np.array(others), False) == pytest.approx([2 * raw[0], max(2 * raw[0], raw[1])])
    corrected = stats.ttest_rel(best, others[1]).statistic / np.sqrt(1 + 10 / 9)
    assert comparison.p_values(best, np.array(others[1:]), True) == pytest.approx([2 * stats.t.sf(abs(corrected), 9)])
    assert comparison.interval(best, False) == pytest.approx(stats.ttest_1samp(best, 0).confidence_interval())
