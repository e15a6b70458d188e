"""Where tasks run: threads on this machine, or Spark."""

from rarebird.engine.base import Engine, LibraryJob, Progress
from rarebird.engine.threads import ThreadEngine

__all__ = ["Engine", "LibraryJob", "Progress", "ThreadEngine"]
