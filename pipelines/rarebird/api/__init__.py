"""rarebird from Python."""

from rarebird.api.scorer import Scorer, load
from rarebird.api.training import Result, run

__all__ = ["Result", "Scorer", "load", "run"]
