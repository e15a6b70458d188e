"""Where tasks run: threads on this machine, or Spark."""

from rarebird.engine.base import Engine, Fitted, Item, LibraryJob, LibraryRows, Readers, Result, even_ranges
from rarebird.engine.threads import ThreadEngine

__all__ = ["Engine", "Fitted", "Item", "LibraryJob", "LibraryRows", "Readers", "Result", "ThreadEngine", "even_ranges"]
