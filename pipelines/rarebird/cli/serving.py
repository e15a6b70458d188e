"""The command that scores over HTTP."""

from pathlib import Path
from typing import Annotated

from rarebird.cli.options import ModelFolder, option
from rarebird.extras import require_extra


def serve(
    model: ModelFolder,
    port: Annotated[int, option("N", "0 takes any free port.", min=0, max=65535)] = 8000,
    host: Annotated[str, option("ADDRESS", "Any but loopback needs a token in RAREBIRD_SERVE_TOKEN.")] = "127.0.0.1",
    state: Annotated[
        Path | None, option("DIR", "Where posted events are kept. Default: under ~/.local/state/rarebird.")
    ] = None,
) -> None:
    """Score over HTTP with a model, or with a registry's champion."""
    for module in ("fastapi", "uvicorn"):
        require_extra("serve", module)
    from rarebird.serving.server import run_server

    run_server(model, host, port, state)
