"""Who may call the server."""

import hmac
import ipaddress
import os
from collections.abc import Mapping

from fastapi import HTTPException

from rarebird.errors import InputError

TOKEN_VARIABLE = "RAREBIRD_SERVE_TOKEN"


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def token_for(host: str) -> bytes | None:
    """The token that callers must send. Only loopback may go without."""
    token = os.fsencode(os.environ.get(TOKEN_VARIABLE, "").strip())
    if not token and not _is_loopback(host):
        raise InputError(f'"{host}" is not a loopback address, so callers need a token. Put one in {TOKEN_VARIABLE}.')
    return token or None


def check_caller(headers: Mapping[str, str], token: bytes | None) -> None:
    if token:
        scheme, _, given = headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not hmac.compare_digest(given.strip().encode("latin-1"), token):
            remedy = "Send the server's token in the header Authorization: Bearer TOKEN."
            raise HTTPException(401, remedy, {"WWW-Authenticate": "Bearer"})
    elif "origin" in headers:
        # A browser lets any web page post to loopback, but always says that it comes from one.
        raise HTTPException(403, f"A web page may post only with a token. Start the server with {TOKEN_VARIABLE}.")
