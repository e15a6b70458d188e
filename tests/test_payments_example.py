"""The second example, from its shipped files."""

from rarebird.io.location import Location
from rarebird.monitoring.ledger import Ledger
from tests.support import ROOT, read_json

RECIPE = ROOT / "include" / "recipes" / "payments.yaml"


def test_its_model_is_promoted_and_scores_each_day_against_its_labels(rarebird, tmp_path):
    assert rarebird("run", "--recipe", RECIPE, "--out", tmp_path / "first").code == 0
    assert read_json(tmp_path / "first" / "promotion.json")["promoted"]
    assert rarebird("score-new", RECIPE, tmp_path).code == 0
    batches = Ledger(Location.of(tmp_path / "scoring")).batches()
    assert len(batches) == 5
    assert all(batch.output and batch.quality and not batch.has_drift and not batch.notes for batch in batches)
