import pytest

from tests.support import read_json


@pytest.mark.slow
def test_it_runs_each_size_on_each_core_count_and_draws_the_three_series(rarebird, browser, tmp_path):
    arguments = ("--rows", 20_000, "--features", 12, "--cores", 1, "--cores", 2, "--set", "train.learners=nb")
    outcome = rarebird("bench", *arguments, "--engine", "local", "--out", "out")
    assert outcome.code == 0, outcome.err
    result = read_json("out/bench.json")
    seconds = {(trial["rows"], trial["cores"]): trial["seconds"] for trial in result["trials"]}
    assert list(seconds) == [(10_000, 1), (10_000, 2), (20_000, 1), (20_000, 2)]
    assert round(result["speed_up"]["efficiency"][1] * 2 * seconds[20_000, 2] / seconds[20_000, 1], 9) == 1
    assert len({trial["tpr_x_tnr"] for trial in result["trials"]}) == 2  # The cores do not change the model.
    page = browser.new_page()
    page.goto((tmp_path / "out" / "bench.html").as_uri())
    assert page.locator("circle").count() == 6
