"""Where tasks run: threads on this machine, or Spark."""

from rarebird.engine.base import Engine, Fitted, LibraryJob, LibraryRows, Readers, even_ranges
from rarebird.engine.threads import ThreadEngine

__all__ = ["Engine", "Fitted", "LibraryJob", "LibraryRows", "Readers", "ThreadEngine", "even_ranges"]
