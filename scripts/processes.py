"""Keep some servers running as process groups, each with a log."""

import contextlib
import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Self

_REQUESTS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Processes:
    def __init__(self, logs: Path, environment: Mapping[str, str] = os.environ) -> None:
        self.logs, self.environment = logs, environment
        self.running: dict[str, subprocess.Popen[bytes]] = {}

    def start(self, name: str, command: Sequence[str | Path]) -> None:
        with (self.logs / f"{name}.log").open("ab") as log:
            self.running[name] = subprocess.Popen(
                command, env=self.environment, stdout=log, stderr=log, start_new_session=True
            )

    def stop(self, *names: str) -> None:
        stopping = [self.running.pop(name) for name in names]
        for process in stopping:
            process.terminate()
        deadline = time.monotonic() + 10
        for process in stopping:
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(timeout=deadline - time.monotonic())
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()

    def wait_until(self, condition: Callable[[], bool] = lambda: False) -> None:
        """Ends the program if a server fails meanwhile."""
        while not condition():
            for name, process in self.running.items():
                if process.poll() is not None and not condition():
                    sys.exit(f"{name} stopped. See {self.logs / name}.log.")
            time.sleep(0.5)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop(*self.running)


def end_on_request() -> None:
    """Let Ctrl-C and the like unwind the program, once."""

    def end(*_: object) -> None:
        for request in _REQUESTS:
            signal.signal(request, signal.SIG_IGN)
        sys.exit(0)

    for request in _REQUESTS:
        signal.signal(request, end)
