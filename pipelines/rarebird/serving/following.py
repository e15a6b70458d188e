"""Notice when the model at a path changes, and put the new one into service."""

import threading

from rarebird.errors import RarebirdError
from rarebird.model.registry import find_model, version_of
from rarebird.serving.log import WarningLog, logger
from rarebird.serving.service import Service

POLL_SECONDS = 1.0
_POLLS_BEFORE_RETRY = 10


def follow(path: str, service: Service, log: WarningLog, stop: threading.Event) -> None:
    """Runs in a thread of its own until `stop` is set. Whatever fails, the model in service stays."""
    failed, n_polls = None, 0
    while not stop.wait(POLL_SECONDS):
        log.report_repeats()
        version, n_polls = None, n_polls + 1
        try:
            version = version_of(folder := find_model(path))
            if version == failed and n_polls < _POLLS_BEFORE_RETRY:
                continue
            if version != service.version:
                service.switch(folder)
                logger.info(f"Now serving version {service.version}.")
            failed, service.is_stale = None, False
        except Exception as error:
            failed, n_polls, service.is_stale = version, 0, True
            reason = error if isinstance(error, RarebirdError | OSError) else repr(error)
            log.add(f'Version "{service.version}" stays in service, since the model at {path} does not load: {reason}')
