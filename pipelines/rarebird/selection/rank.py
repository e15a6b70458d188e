"""Plain ranking: each feature's best G-test, alone or in a pair."""

from rarebird.config.training import SelectSettings
from rarebird.data.training_set import TrainingSet
from rarebird.engine import Engine
from rarebird.features.sample import Sample
from rarebird.selection.base import Weighting
from rarebird.selection.screening import screen_features


def rank_features(
    sample: Sample, table: TrainingSet | None, settings: SelectSettings, engine: Engine, seed: int
) -> Weighting:
    screening = screen_features(sample, engine)
    return Weighting(
        screening.neg_log_ps / (screening.neg_log_ps.max() or 1), screening.ranking, screening.n_worth_keeping
    )
