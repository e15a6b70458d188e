"""Failures that the user can mend. Each says what is wrong, where, and what to do."""

import difflib
from collections.abc import Iterable
from importlib.util import find_spec


class RarebirdError(Exception):
    """A failure that is told to the user in a sentence, with no traceback."""

    exit_code = 1


class InputError(RarebirdError):
    """Bad usage or unreadable input. Trying again cannot help."""

    exit_code = 2


class NoFilesError(InputError):
    """A path or a glob matches nothing."""


class GateError(InputError):
    """The data was read, but is not fit to train on."""

    exit_code = 3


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


def _install_command(extra: str) -> str:
    """From where this rarebird came, since the name on a package index may be a stranger's."""
    import json
    from importlib import metadata

    origin = json.loads(metadata.distribution("rarebird").read_text("direct_url.json") or "{}")
    if "url" not in origin:
        return f"pip install 'rarebird[{extra}]'"
    system = f"{origin['vcs_info']['vcs']}+" if "vcs_info" in origin else ""
    commit = f"@{origin['vcs_info']['commit_id']}" if system else ""
    if origin.get("dir_info", {}).get("editable"):
        return f"pip install -e '{origin['url'].removeprefix('file://')}[{extra}]'"
    return f"pip install 'rarebird[{extra}] @ {system}{origin['url']}{commit}'"


def require_extra(extra: str, *modules: str) -> None:
    if absent := [module for module in modules if not find_spec(module)]:
        raise InputError(f"This needs {absent[0]}, which is not installed. Run: {_install_command(extra)}")
