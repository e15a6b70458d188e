"""Run the services of docker-compose.yaml as processes on this machine, until one ends or Ctrl-C."""

import os
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

import yaml
from processes import Processes, end_on_request, is_listening

ROOT = Path(__file__).resolve().parents[1]
SERVICE = ROOT / "deploy" / "service"
PORTS = ("POSTGRES_PORT", "STORE_PORT", "SPARK_PORT", "AIRFLOW_PORT")


class Cluster(Processes):
    def __init__(self, state: Path, environment: Mapping[str, str] = os.environ) -> None:
        state.mkdir(parents=True, exist_ok=True)
        subprocess.run([ROOT / "deploy" / "make-secrets", state / "secrets.env"], check=True)
        self.secrets = dict(line.split("=", 1) for line in (state / "secrets.env").read_text().split())
        super().__init__(state, {**environment, **self.secrets, "STATE": str(state)})
        self.services = yaml.safe_load((ROOT / "docker-compose.yaml").read_text())["services"]

    def call(self, *arguments: object) -> subprocess.CompletedProcess[str]:
        return subprocess.run([SERVICE, *map(str, arguments)], env=self.environment, capture_output=True, text=True)

    def setting(self, name: str) -> str:
        return self.call("run", "printenv", name).stdout.strip()

    def bring_up(self, *names: str) -> None:
        """Each after those that it depends on."""
        ready: set[str] = set()
        for name in names:
            for needed in self.services[name].get("depends_on", {}).keys() & set(names) - ready:
                self._await(needed)
                ready.add(needed)
            self.start(name, [SERVICE, "start", name])
        for name in set(names) - ready:
            self._await(name)

    def _await(self, name: str) -> None:
        if "healthcheck" in self.services[name]:
            self.wait_until(lambda: self.call("check", name).returncode == 0)
        else:
            self.wait_until(lambda: self.running[name].poll() == 0)
            self.stop(name)


def main() -> None:
    state = Path(os.environ.get("STATE", ROOT / ".cluster")).resolve()
    end_on_request()
    with Cluster(state) as cluster:
        for name in PORTS:
            if is_listening(port := int(cluster.setting(name))):
                sys.exit(f"Port {port} is in use. Choose another: make cluster {name}={port + 10}")
        print(f"Starting {', '.join(cluster.services)}. Their logs are in {state}.", flush=True)
        cluster.bring_up(*cluster.services)
        print(f"Airflow is at {cluster.setting('AIRFLOW__API__BASE_URL')}; Ctrl-C stops it.")
        print(f"Log in as admin, with AIRFLOW_PASSWORD from {state / 'secrets.env'}.", flush=True)
        cluster.wait_until()


if __name__ == "__main__":
    main()
