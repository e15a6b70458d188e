"""Places, file formats, and the parsing of cells."""

from rarebird.io.location import Location, read_into
from rarebird.io.records import Omittable, Record, Versioned, adapter
from rarebird.io.task_cache import load_once

__all__ = ["Location", "Omittable", "Record", "Versioned", "adapter", "load_once", "read_into"]
