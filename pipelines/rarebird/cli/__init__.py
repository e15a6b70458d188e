"""The `rarebird` command."""

from rarebird.cli.commands import main

__all__ = ["main"]
