"""A real `rarebird serve` process, on a free port of loopback."""

import contextlib
import os
import re
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import httpx


def soon(condition):
    deadline = time.monotonic() + 120
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.05)
    return result


@dataclass
class Server:
    process: subprocess.Popen
    log: Path
    client: httpx.Client

    def post(self, path, body, **options):
        answer = self.client.post(path, json=body, **options)
        assert answer.status_code == 200, answer.text
        return answer.json()

    def health(self):
        return self.client.get("/health").json()


@contextlib.contextmanager
def serving(model, folder, *options, token=""):
    """The log and the default state are in `folder`. It ends in a kill, which leaves no time to save anything."""
    command = [sys.executable, "-m", "rarebird", "serve", str(model), "--port", "0", *map(str, options)]
    environment, log = os.environ | {"RAREBIRD_SERVE_TOKEN": token, "XDG_STATE_HOME": str(folder)}, folder / "log"
    with log.open("w") as out, subprocess.Popen(command, stdout=out, stderr=out, env=environment) as process:

        def address():
            assert process.poll() is None, log.read_text()
            return re.search(r"http://\S+(?=\n)", log.read_text())

        try:
            headers = {"Authorization": f"Bearer {token}"} if token else {}
            with httpx.Client(base_url=soon(address)[0], headers=headers, timeout=120, trust_env=False) as client:
                yield Server(process, log, client)
        finally:
            process.kill()
