"""Run Airflow's servers until one ends or Ctrl-C. Start it as `scripts/airflow serve`.

`airflow standalone` would also serve task logs on every network interface.
"""

import os
import sys
from pathlib import Path

from processes import Processes, end_on_request, is_listening

SERVERS = (["api-server"], ["dag-processor"], ["scheduler", "--skip-serve-logs"])


def main() -> None:
    home, port = Path(os.environ["AIRFLOW_HOME"]), int(os.environ["AIRFLOW__API__PORT"])
    if is_listening(port):
        sys.exit(f"Port {port} is in use. Choose another: make up AIRFLOW_PORT={port + 1}")
    end_on_request()
    with Processes(home) as servers:
        for arguments in SERVERS:
            servers.start(arguments[0], ["airflow", *arguments])
        servers.wait_until(lambda: is_listening(port))
        print(f"Airflow is at {os.environ['AIRFLOW__API__BASE_URL']}; Ctrl-C stops it.")
        print(f"Log in as admin, with the password in {home / 'passwords.json'}.", flush=True)
        servers.wait_until()


if __name__ == "__main__":
    main()
