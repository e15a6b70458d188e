"""Plain ranking: each feature's best G-test, alone or in a pair."""

from rarebird.engine import Engine
from rarebird.methods.selectors.base import Sample, Weighting
from rarebird.methods.selectors.screening import screen_features
from rarebird.methods.settings import SelectSettings
from rarebird.methods.training_set import TrainingSet


def rank_features(
    sample: Sample, table: TrainingSet | None, settings: SelectSettings, engine: Engine, seed: int
) -> Weighting:
    screening = screen_features(sample.coded, engine)
    return Weighting(
        screening.surprises / (screening.surprises.max() or 1), screening.ranking, screening.n_worth_keeping
    )
