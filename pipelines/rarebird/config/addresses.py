"""What kind of place a table's address names. Light enough for DAG files."""

import re

_ONLY_SPARK_READS = ("jdbc:", "table:", "delta:", "hdfs://")


def is_remote(address: str) -> bool:
    return needs_spark(address) or bool(re.match(r"\w+://", address))


def needs_spark(address: str) -> bool:
    return address.startswith(_ONLY_SPARK_READS)
