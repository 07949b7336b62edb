"""Who may use the server: programs on this machine, or those that have its key."""

import hmac
import ipaddress
from contextlib import suppress
from urllib.parse import urlsplit

from fastapi import Request

from espnet_pgpt.errors import InputError
from espnet_pgpt.web.speech.protocol import Refusal


def is_loopback(host: str | None) -> bool:
    """Go by the name alone. What another resolves to is up to its owner."""
    with suppress(ValueError):
        return ipaddress.ip_address(host or "").is_loopback
    return host == "localhost"


def check_address(host: str, key: str) -> None:
    if not key and not is_loopback(host):
        raise InputError(
            f"Other machines could reach the server at {host!r}, so it needs a key. "
            "Set PGPT_API_KEY, or give --api-key."
        )


def names_loopback(host_header: str) -> bool:
    with suppress(ValueError):
        return is_loopback(urlsplit(f"//{host_header}").hostname)
    return False


def check_caller(request: Request, key: str) -> None:
    """Refuse a web page. The server has none of its own, so any is from another origin."""
    if "origin" in request.headers or request.headers.get("sec-fetch-site", "none") != "none":
        raise Refusal(403, "A web page may not use this server.", "cross_origin")
    # A page whose name was pointed at this machine (DNS rebinding) still sends that name.
    if not key and not names_loopback(request.headers.get("host", "")):
        raise Refusal(403, "With no API key, call this server by 127.0.0.1.", "invalid_host")


def check_key(request: Request, key: str) -> None:
    scheme, _, given = request.headers.get("authorization", "").partition(" ")
    matches = hmac.compare_digest(given.strip().encode("latin-1"), key.encode())
    if key and not (scheme.lower() == "bearer" and matches):
        message = "The API key is missing or wrong. Send `Authorization: Bearer KEY`."
        raise Refusal(401, message, "invalid_api_key", headers={"WWW-Authenticate": "Bearer"})
