"""Where tasks run: threads on this machine, or Spark."""

from rarebird.engine.base import Engine, Progress
from rarebird.engine.threads import ThreadEngine

__all__ = ["Engine", "Progress", "ThreadEngine"]
