"""Failures that the user can mend. Each says what is wrong, where, and what to do."""

import difflib
import os
import warnings
from collections.abc import Iterable

REFUSAL_FILE = "RAREBIRD_REFUSAL_FILE"  # In the environment: where a command tells its caller of bad input.
_OWN_FILES = (os.path.dirname(__file__) + os.sep,)


class RarebirdError(Exception):
    """A failure that is told to the user in a sentence, with no traceback."""

    exit_code = 1


class InputError(RarebirdError, ValueError):
    """Bad usage or unreadable input. Trying again cannot help."""

    exit_code = 2


class NoFilesError(InputError):
    """A path or a glob matches nothing."""


class GateError(InputError):
    """The data was read, but is not fit to train on."""

    exit_code = 3


def warn(note: str) -> None:
    """To a caller in Python, at its own line."""
    warnings.warn(note, skip_file_prefixes=_OWN_FILES, stacklevel=2)


def listing(names: Iterable[object], most: int = 8) -> str:
    """Quote the first few names and count the rest."""
    names = list(names)
    shown = ", ".join(f'"{name}"' for name in names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"


def suggestion(wrong: str, choices: Iterable[str]) -> str:
    """Point at the choice that was probably meant, or else list the choices."""
    choices = list(choices)
    close = difflib.get_close_matches(wrong, choices, n=1)
    return f'Did you mean "{close[0]}"?' if close else f"Use one of: {listing(choices, 12)}."
