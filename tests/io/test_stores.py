"""Object stores and what only Spark can read."""

import io
import json

import pandas as pd
import pytest

from rarebird.config.data import ReadingOptions
from rarebird.errors import InputError, RarebirdError
from rarebird.io.location import Location
from rarebird.io.source import open_source
from tests.servers import DATABASE_PASSWORD, S3_SECRET
from tests.support import QUICK, free_port, model_bytes, rarebird_process, settings


def upload(address, frame):
    Location.of(address).write_text(frame.to_csv(index=False))


@pytest.mark.parametrize("engine", ["local", "spark"])
def test_input_run_folder_and_scores_can_all_be_on_s3(engine, s3, table, train, rarebird, save, tmp_path):
    upload(f"{s3}/{engine}/in/a.csv", table[:1000])
    upload(f"{s3}/{engine}/in/b.csv", table[1000:])
    arguments = ("run", f"{s3}/{engine}/in/*.csv", "--label", "label", "--out", f"{s3}/{engine}/run", *QUICK)
    outcome = rarebird_process(*arguments, "--engine", engine, XDG_CACHE_HOME=str(tmp_path))
    assert (outcome.code, "Warning" in outcome.err) == (0, False), outcome.err
    local = train(table)
    for name, content in model_bytes(local).items():
        assert Location.of(f"{s3}/{engine}/run/model/{name}").read_bytes() == content
    assert rarebird_process(*arguments, XDG_CACHE_HOME=str(tmp_path)).err.count("unchanged") == 23

    assert rarebird("score", f"{s3}/{engine}/run", f"{s3}/{engine}/in", "--out", f"{s3}/{engine}/out.csv").code == 0
    rarebird("score", local, save(table), "--out", "out.csv")
    assert pd.read_csv(io.BytesIO(Location.of(f"{s3}/{engine}/out.csv").read_bytes())).equals(pd.read_csv("out.csv"))


def test_wrong_s3_credentials_are_an_error_without_the_secret(s3, table, rarebird, monkeypatch):
    upload(f"{s3}/private.csv", table)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", f"{S3_SECRET}-wrong")
    outcome = rarebird("inspect", f"{s3}/private.csv")
    assert outcome.code != 0
    assert "private.csv" in outcome.err
    assert S3_SECRET not in outcome.err


def from_database(database, *arguments, password=DATABASE_PASSWORD, **environment):
    driver = ("--set", f"spark.conf.spark.jars={database.driver}")
    environment |= {"RAREBIRD_JDBC_USER": "tester", "RAREBIRD_JDBC_PASSWORD": password}
    return rarebird_process(*arguments, *driver, **environment)


def test_a_jdbc_query_trains_the_same_model_as_its_csv_and_can_be_scored(database, table, train, tmp_path):
    address, run, out = f"{database.url}#select * from cases", tmp_path / "jdbc", tmp_path / "scores.csv"
    outcome = from_database(database, "run", address, "--label", "label", "--out", run, *QUICK)
    assert outcome.code == 0, outcome.err
    assert model_bytes(run) == model_bytes(train(table))
    assert not any(DATABASE_PASSWORD.encode() in file.read_bytes() for file in run.rglob("*") if file.is_file())

    assert "--keep" in from_database(database, "score", run, address, "--out", out).err
    assert from_database(database, "score", run, address, "--out", out, "--keep", "id").code == 0
    assert sorted(pd.read_csv(out)["id"]) == list(range(len(table)))


def test_a_wrong_database_password_is_one_sentence(database):
    outcome = from_database(database, "inspect", f"{database.url}#select * from cases", password="not-the-one")
    assert outcome.code == 2
    assert "password authentication failed" in outcome.err
    assert "not-the-one" not in outcome.err
    assert "Traceback" not in outcome.err


def test_a_table_comes_through_spark_s_catalog(table, save):
    file = save(table.rename(columns={"noise": "a.b"}), ".parquet")
    through_spark = rarebird_process("inspect", f"table:parquet.`{file}`", "--label", "label", "--json")
    assert through_spark.out == rarebird_process("inspect", file, "--label", "label", "--json").out != ""


def spark_conf(conf):
    return settings({f"spark.conf.spark.{key}": value for key, value in conf.items()})


def test_a_named_table_comes_through_a_catalog(database, table, tmp_path):
    (passwords := tmp_path / "pgpass").write_text(f"*:*:*:tester:{DATABASE_PASSWORD}\n")
    catalog = {
        "sql.catalog.store": "org.apache.spark.sql.execution.datasources.v2.jdbc.JDBCTableCatalog",
        "sql.catalog.store.driver": "org.postgresql.Driver",
        "sql.catalog.store.url": f"{database.url}?user=tester",
    }
    arguments = ("inspect", "table:store.public.cases", "--label", "label", "--json")
    outcome = from_database(database, *arguments, *spark_conf(catalog), PGPASSFILE=str(passwords))
    assert json.loads(outcome.out)["classes"] == table["label"].value_counts().to_dict()


@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
def test_an_hdfs_address_goes_through_hadoop_s_file_system(suffix, table, save):
    """Hadoop's mount table stands in for a name node."""
    file = save(table, suffix)
    mounts = {
        "hadoop.fs.hdfs.impl": "org.apache.hadoop.fs.viewfs.ViewFileSystemOverloadScheme",
        "hadoop.fs.viewfs.mounttable.localhost.link./data": file.parent.as_uri(),
    }
    arguments = ("--label", "label", "--json")
    mounted = rarebird_process("inspect", f"hdfs://localhost/data/{file.name}", *arguments, *spark_conf(mounts))
    assert mounted.out == rarebird_process("inspect", file, *arguments).out != "", mounted.err


def test_a_delta_table_without_its_package_says_what_to_load(tmp_path):
    outcome = rarebird_process("inspect", f"delta:{tmp_path}")
    assert (outcome.code, "Traceback" in outcome.err) == (2, False)
    assert "Delta Lake's package" in outcome.err


def test_a_store_that_goes_away_mid_read_is_a_passing_fault_and_a_broken_file_is_not(s3, table, monkeypatch):
    files = [Location.of(f"{s3}/passing{suffix}") for suffix in (".csv", ".parquet")]
    files[0].write_text(table.to_csv())
    files[1].write_bytes(table.to_parquet())
    parts = [open_source(file.path, ReadingOptions()).parts[0] for file in files]
    files[1].write_bytes(table.to_parquet()[:-100])
    with pytest.raises(InputError, match="cannot be read as Parquet"):
        open_source(files[1].path, ReadingOptions())
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{free_port()}")
    for part in parts:
        with pytest.raises((OSError, RarebirdError), match="AWS Error") as caught:
            next(part.read(["amount"]))
        assert not isinstance(caught.value, InputError)


def test_a_database_that_is_down_is_a_passing_fault_and_a_bad_query_is_not(database):
    driver = ("--set", f"spark.conf.spark.jars={database.driver}")
    down = rarebird_process("inspect", f"jdbc:postgresql://127.0.0.1:{free_port()}/cases#select 1", *driver)
    login = {"RAREBIRD_JDBC_USER": "tester", "RAREBIRD_JDBC_PASSWORD": DATABASE_PASSWORD}
    wrong = rarebird_process("inspect", f"{database.url}#select refused from cases", *driver, **login)
    assert (down.code, wrong.code) == (1, 2), down.err + wrong.err
    assert "Traceback" not in down.err + wrong.err
