import json

import pandas as pd
import pytest

from tests.support import make_table, read_json, with_four_classes

HOSTILE = "<img src=x onerror=alert(1)>{{7*7}}"


@pytest.mark.parametrize("width", [1200, 360])
def test_the_page_stands_alone_shows_the_results_and_keeps_names_as_text(width, browser, train, table):
    table = table.rename(columns={"amount": HOSTILE}).replace({"label": {"yes": "</style><b>yes"}})
    run = train(table, "--set", "train.learners=[forest,aode]", "--set", f"report.segments=[{HOSTILE!r},region]")
    metrics, page = read_json(run / "metrics.json"), browser.new_page(viewport={"width": width, "height": 800})
    requests, complaints = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))
    page.goto((run / "report.html").as_uri())

    assert (requests, complaints) == ([(run / "report.html").as_uri()], [])
    confusion = [f"{metrics['test']['confusion'][cell]:,}" for cell in ("tp", "fn", "fp", "tn")]
    assert page.locator("#confusion td").all_inner_texts() == confusion
    assert page.locator("#weights th").first.inner_text() == HOSTILE
    assert page.locator("#importance th").first.inner_text() == HOSTILE
    assert page.locator(".segments").last.locator("tbody th").all_inner_texts() == [*"ENSW", "(missing)"]
    assert page.locator("#scores small").first.inner_text() == "{:.3f} to {:.3f}".format(
        *metrics["test"]["intervals"]["tpr_x_tnr"]
    )
    assert metrics["data_fingerprint"] in page.locator("#provenance").inner_text()
    assert page.locator("#times th").all_inner_texts() == list(metrics["seconds"])
    assert page.locator("img, b").count() == 0
    assert all(curve.bounding_box()["height"] > 50 for curve in page.locator("polyline").all())
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_the_slider_shows_what_its_threshold_would_flag(browser, train, table, save, rarebird):
    test = make_table(1500, seed=1)
    run = train(table, "--test", save(test))
    assert rarebird("score", run, save(test), "--out", "scores.parquet").code == 0
    probabilities, is_positive = pd.read_parquet("scores.parquet")["probability"], test["label"] == "yes"
    page = browser.new_page()
    page.goto((run / "report.html").as_uri())
    slider, cells = page.locator("#threshold"), page.locator("#confusion td")
    at_first, thresholds = cells.all_inner_texts(), json.loads(slider.get_attribute("data-points"))["threshold"][::-1]
    for place in (0, 100, len(thresholds) - 1):
        slider.fill(str(place))
        flags = probabilities >= thresholds[place]
        counts = [(truth & flagged).sum() for truth in (is_positive, ~is_positive) for flagged in (flags, ~flags)]
        assert cells.all_inner_texts() == [f"{n:,}" for n in counts] != at_first
    page.click("#reset")
    assert cells.all_inner_texts() == at_first


def test_many_classes_and_both_searches_are_shown_on_a_narrow_screen(browser, train, table):
    table = with_four_classes(table).replace({"label": {"fraud": HOSTILE}})
    run = train(table, "--set", "rebalance.method=eus")
    metrics, page = read_json(run / "metrics.json"), browser.new_page(viewport={"width": 360, "height": 800})
    page.goto((run / "report.html").as_uri())

    assert page.locator("#confusion td").all_inner_texts() == [
        f"{n:,}" for row in metrics["test"]["confusion"] for n in row
    ]
    assert page.locator("#classes tbody th").first.inner_text() == f"■ {HOSTILE}"
    assert page.locator("#rows td:nth-child(5)").all_inner_texts() == list(map(str, metrics["rebalanced"]["rows"]))
    assert all(
        page.locator(f"#{search} polyline").bounding_box()["height"] > 20 for search in ("selection", "rebalancing")
    )
    assert page.locator("img, script").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
