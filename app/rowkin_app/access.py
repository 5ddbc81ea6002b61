"""Decides who may call, and in which workspace."""

import ipaddress
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.types import Scope

from rowkin_app.proxy_signs import proxy_sign
from rowkin_store import keys
from rowkin_store.database import Database
from rowkin_store.problems import Fault, Refusal

_ASK_FOR_KEY = "Send a valid key as `Authorization: Bearer KEY`. `rowkin keys create --workspace NAME` makes one."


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
        if self._needs_key:
            raise Refusal(Fault.UNAUTHORIZED, _ASK_FOR_KEY)
        sign = _sign_of_remote_caller(scope)
        if sign:
            detail = f"This request may come from another machine, since {sign}. {_ASK_FOR_KEY}"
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


def _sign_of_remote_caller(scope: Scope) -> str | None:
    """Uvicorn takes the address from `X-Forwarded-For`, where a local proxy sends that."""
    address, _ = scope.get("client") or (None, None)
    if not is_loopback(address):
        return "its address is not loopback"
    return proxy_sign(scope)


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
