"""How this rarebird was installed, and so how to add an extra to it."""

from importlib.util import find_spec

from rarebird.errors import InputError


def origin() -> str:
    """What follows the name in a requirement for this very rarebird. The name on an index may be a stranger's."""
    import json
    from importlib import metadata

    found = metadata.distribution("rarebird")
    direct = json.loads(found.read_text("direct_url.json") or "{}")
    if "vcs_info" in direct:
        return f" @ {direct['vcs_info']['vcs']}+{direct['url']}@{direct['vcs_info']['commit_id']}"
    return f" @ {direct['url']}" if direct else f"=={found.version}"


def require_extra(extra: str, module: str) -> None:
    if not find_spec(module):
        raise InputError(f"This needs {module}, which is not installed. Run: pip install 'rarebird[{extra}]{origin()}'")
