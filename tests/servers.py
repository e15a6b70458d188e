"""A real S3 server and a real PostgreSQL, on loopback, for as long as the tests need them."""

import contextlib
import glob
import json
import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path
from types import SimpleNamespace

import pytest
from pyarrow import fs

from rarebird.io.location import Location
from tests.support import free_port, make_table, program, required, wait_for

S3_KEY, S3_SECRET, DATABASE_PASSWORD = "tester", "planted-s3-s3cret", "planted-db-s3cret"


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture(scope="session")
def s3_server(tmp_path_factory):
    weed, folder = program("seaweedfs", "weed"), tmp_path_factory.mktemp("s3")
    keys = [{"accessKey": S3_KEY, "secretKey": S3_SECRET}]
    identity = {"name": "tester", "credentials": keys, "actions": ["Admin", "Read", "Write", "List"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    ports = {
        f"{part}.port{kind}": free_port() for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")
    }
    options = {"dir": folder, "ip": "127.0.0.1", "ip.bind": "127.0.0.1", "s3.config": folder / "s3.json", **ports}
    options |= {"master.telemetry": "false", "master.volumeSizeLimitMB": 64, "volume.max": 40, "s3.port.iceberg": 0}
    command = [weed, "server", "-s3", *(f"-{name}={value}" for name, value in options.items())]
    with (folder / "log").open("wb") as log, subprocess.Popen(command, stdout=log, stderr=log, cwd=folder) as server:
        try:
            wait_for(lambda: is_listening(ports["s3.port"]), 90)
            yield f"http://127.0.0.1:{ports['s3.port']}"
        finally:
            server.kill()


def _accepts_writes():
    """The server answers some seconds before its first volume is ready."""
    with contextlib.suppress(OSError):
        Location.of("s3://bucket/ready").write_text("yes")
        return True


@pytest.fixture
def s3(s3_server, monkeypatch):
    """The address of a bucket, with the environment set to reach it."""
    settings = {"AWS_ENDPOINT_URL": s3_server, "AWS_REGION": "us-east-1", "AWS_EC2_METADATA_DISABLED": "true"}
    for name, value in (settings | {"AWS_ACCESS_KEY_ID": S3_KEY, "AWS_SECRET_ACCESS_KEY": S3_SECRET}).items():
        monkeypatch.setenv(name, value)
    fs.S3FileSystem(endpoint_override=s3_server, region="us-east-1", allow_bucket_creation=True).create_dir("bucket")
    wait_for(_accepts_writes, 90)
    return "s3://bucket"


@pytest.fixture(scope="session")
def database():
    """Holds `make_table()` as the table `cases`, with an `id`."""
    programs = Path(required(max(glob.glob("/usr/lib/postgresql/*/bin/initdb"), default=None), "PostgreSQL")).parent
    driver = required(glob.glob("/usr/share/java/postgresql.jar"), "PostgreSQL's JDBC driver")[0]
    user, port = "nobody" if os.geteuid() == 0 else None, free_port()
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)
        Path(folder, "password").write_text(DATABASE_PASSWORD)

        def call(program, *arguments, **options):
            environment = os.environ | {"PGPASSWORD": DATABASE_PASSWORD, "PGHOST": "127.0.0.1", "PGPORT": str(port)}
            command = [programs / program, *arguments]
            subprocess.run(command, user=user, cwd=folder, env=environment, check=True, text=True, **options)

        call("initdb", "data", "--username=tester", "--pwfile=password", "--auth=scram-sha-256", "--no-sync")
        call("pg_ctl", "start", "-D", "data", "-l", "log", "-o", f"-p {port} -k {folder} -h 127.0.0.1")
        try:
            columns = "id int, amount float8, count int, colour text, noise numeric(9,3), region text, label text"
            statements = ("-c", f"create table cases ({columns})", "-c", "copy cases from stdin csv header")
            call("psql", "postgres", "tester", *statements, input=make_table().to_csv())
            yield SimpleNamespace(url=f"jdbc:postgresql://127.0.0.1:{port}/postgres", driver=driver)
        finally:
            call("pg_ctl", "stop", "-D", "data", "-m", "immediate")
