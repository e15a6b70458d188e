"""Run Airflow's servers until one ends or Ctrl-C. Start it as `scripts/airflow serve`.

`airflow standalone` would also serve task logs on every network interface.
"""

import contextlib
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

SERVERS = (["api-server"], ["dag-processor"], ["scheduler", "--skip-serve-logs"])
HOME = Path(os.environ["AIRFLOW_HOME"])
ADDRESS = (os.environ["AIRFLOW__API__HOST"], int(os.environ["AIRFLOW__API__PORT"]))


def is_listening() -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(ADDRESS) == 0


def start(arguments: list[str]) -> subprocess.Popen[bytes]:
    with (HOME / f"{arguments[0]}.log").open("ab") as log:
        return subprocess.Popen(["airflow", *arguments], stdout=log, stderr=log, start_new_session=True)


def stop(servers: list[subprocess.Popen[bytes]]) -> None:
    for server in servers:
        server.terminate()
    for server in servers:
        with contextlib.suppress(subprocess.TimeoutExpired):
            server.wait(timeout=10)
        with contextlib.suppress(ProcessLookupError):
            os.killpg(server.pid, signal.SIGKILL)


def watch(servers: dict[str, subprocess.Popen[bytes]]) -> None:
    is_announced = False
    while True:
        for name, server in servers.items():
            if server.poll() is not None:
                sys.exit(f"Airflow's {name} stopped. See {HOME / name}.log.")
        if not is_announced and is_listening():
            print(f"Airflow is at {os.environ['AIRFLOW__API__BASE_URL']}; Ctrl-C stops it.")
            print(f"Log in as admin, with the password in {HOME / 'passwords.json'}.", flush=True)
            is_announced = True
        time.sleep(0.5)


def main() -> None:
    if is_listening():
        sys.exit(f"Port {ADDRESS[1]} is in use. Choose another: make up AIRFLOW_PORT={ADDRESS[1] + 1}")
    for request in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(request, lambda *_: sys.exit(0))
    servers = {arguments[0]: start(arguments) for arguments in SERVERS}
    try:
        watch(servers)
    finally:
        for request in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(request, signal.SIG_IGN)
        stop(list(servers.values()))


if __name__ == "__main__":
    main()
