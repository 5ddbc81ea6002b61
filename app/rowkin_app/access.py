"""Decides who may call, and in which workspace."""

import ipaddress
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.types import Scope

from rowkin_app.proxy_signs import is_proxied
from rowkin_store import keys
from rowkin_store.database import Database
from rowkin_store.problems import Fault, Refusal


class Authenticator:
    """A valid key opens its workspace. Until the first key is made, this machine may use the default one without."""

    def __init__(self, database: Database, is_public: bool) -> None:
        """`is_public` says that the service can be reached from beyond this machine, so a key is always needed."""
        self._database = database
        self._needs_key = is_public

    def workspace_of(self, scope: Scope) -> str:
        """Return the workspace of an HTTP request, or raise a `Refusal`. This queries the database."""
        headers = Headers(scope=scope)
        scheme, _, secret = headers.get("authorization", "").partition(" ")
        with self._database.reading() as connection:
            if scheme.lower() == "bearer":
                workspace = keys.workspace_of(connection, secret.strip())
                if workspace:
                    return workspace
            if not self._needs_key and keys.ever_made(connection):
                self._needs_key = True
        if self._needs_key or not _comes_from_this_machine(scope):
            detail = "Send a valid key as `Authorization: Bearer KEY`. `rowkin keys create --workspace NAME` makes one."
            raise Refusal(Fault.UNAUTHORIZED, detail)
        if _comes_from_foreign_page(headers):
            detail = "With no keys, only this machine's own pages may call. Make a key and send it."
            raise Refusal(Fault.FORBIDDEN, detail)
        return keys.DEFAULT_WORKSPACE


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


def _comes_from_this_machine(scope: Scope) -> bool:
    if not scope.get("client"):
        return False
    address, _ = scope["client"]
    return is_loopback(address) and not is_proxied(scope)


def _comes_from_foreign_page(headers: Headers) -> bool:
    """Any web page can make a browser call loopback, from its own origin or by rebinding its host name."""
    host = headers.get("host", "")
    own_origin = f"http://{host}"
    return not is_loopback(_without_port(host)) or headers.get("origin", own_origin) != own_origin


def _without_port(host: str) -> str | None:
    try:
        return urlsplit(f"//{host}").hostname
    except ValueError:
        return None
