"""Turn Airflow connections into the environment that the readers take credentials from."""

from collections.abc import Iterable

from airflow.sdk import BaseHook, Connection
from airflow.sdk.exceptions import AirflowNotFoundException

from rarebird.errors import InputError


def find_connection(name: str, remedy: str) -> Connection:
    try:
        return BaseHook.get_connection(name)
    except AirflowNotFoundException:
        raise InputError(f'Airflow has no connection "{name}". {remedy}') from None


def credentials_of(names: Iterable[str]) -> dict[str, str]:
    """An `aws` connection serves s3:// addresses; one of any other type, JDBC."""
    environment: dict[str, str | None] = {}
    for name in names:
        connection = find_connection(name, "Add it, or take it out of data.connections.")
        if connection.conn_type == "aws":
            extra = connection.extra_dejson
            environment |= {
                "AWS_ACCESS_KEY_ID": connection.login,
                "AWS_SECRET_ACCESS_KEY": connection.password,
                "AWS_SESSION_TOKEN": extra.get("aws_session_token"),
                "AWS_ENDPOINT_URL": extra.get("endpoint_url"),
                "AWS_REGION": extra.get("region_name"),
            }
        else:
            environment |= {"RAREBIRD_JDBC_USER": connection.login, "RAREBIRD_JDBC_PASSWORD": connection.password}
    return {name: value for name, value in environment.items() if value}
