"""Find the rare class in a large table. `run` trains a model, and `load` opens one."""

import warnings
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rarebird.api import load, run

__all__ = ["__version__", "load", "run"]
__version__ = "0.1.0"

# Great Expectations imports PySpark, so every run would show this. rarebird hands Spark's rows over as Arrow.
warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas", FutureWarning)


def __getattr__(name: str) -> Any:
    """They load on first use, so that the command line and DAG files start quickly."""
    if name not in __all__:
        raise AttributeError(f"module 'rarebird' has no attribute {name!r}")
    from rarebird import api

    return getattr(api, name)
