"""Start the server, and stop it."""

import contextlib
import gc
import socket
import threading
from collections.abc import AsyncIterator
from pathlib import Path

import uvicorn
from fastapi import FastAPI

from rarebird.errors import InputError
from rarebird.model.registry import find_model
from rarebird.serving.access import token_for
from rarebird.serving.app import build_app
from rarebird.serving.following import follow
from rarebird.serving.journal import default_folder
from rarebird.serving.log import logger, start_log
from rarebird.serving.service import Service

_SECONDS_TO_FINISH = 20  # For the requests in hand, when the server is told to stop.


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise InputError(f"Cannot listen on {host}, port {port}: {error.strerror}. Change --port or --host.") from None
    # Connections inherit this. Without it, an answer's body can wait 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    return listener


def run_server(path: str, host: str, port: int, state: Path | None) -> None:
    """Until the process is interrupted or terminated. The port opens once the model is ready to score."""
    token, log = token_for(host), start_log()
    service = Service(find_model(path), state or default_folder(path))
    listener = _listen(host, port)

    @contextlib.asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        stop = threading.Event()
        threading.Thread(target=follow, args=(path, service, log, stop), daemon=True).start()
        shown = f"[{host}]" if ":" in host else host
        logger.info(f"Serving version {service.version} at http://{shown}:{listener.getsockname()[1]}")
        yield
        stop.set()
        log.report_repeats(after_seconds=0)
        service.close()

    config = uvicorn.Config(
        build_app(service, token, log, lifespan),
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        ws="none",
        timeout_graceful_shutdown=_SECONDS_TO_FINISH,
    )
    gc.collect()  # Now, and not during the first requests.
    with contextlib.suppress(KeyboardInterrupt):
        uvicorn.Server(config).run([listener])
