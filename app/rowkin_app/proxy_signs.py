"""Tells a request that a proxy on this machine has passed on from one that began here."""

import os
import socket
import struct
import sys
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from starlette.datastructures import Headers
from starlette.types import Scope

_PROXY_HEADERS = ("forwarded", "via", "x-real-ip", "x-forwarded-")
_PROXY_ACCOUNTS = ("www-data", "nginx", "http", "apache", "wwwrun", "caddy", "haproxy", "traefik", "nobody")
"""Those under which Linux distributions run web servers. `nobody` is nginx's own default."""

# From Linux's sock_diag(7).
_NETLINK_SOCK_DIAG = 4
_SOCK_DIAG_BY_FAMILY = 20
_NLM_F_REQUEST = 1
_ANY = 2**32 - 1
_UID_AND_INODE_OFFSET = 80


class _Socket(NamedTuple):
    user: int
    is_closed: bool


def proxy_sign(scope: Scope) -> str | None:
    """What shows that a request from loopback came through a proxy, in words. Not every proxy shows itself.

    A bare `proxy_pass` adds no header. Before 1.29.7 nginx speaks HTTP/1.0, and later ones show only by their account.
    """
    if scope["http_version"] == "1.0":
        return "it is HTTP/1.0"
    if any(name.startswith(_PROXY_HEADERS) for name in Headers(scope=scope)):
        return "it has a forwarding header, such as `Via` or `X-Forwarded-For`"
    peer = _peer_socket(scope["client"], scope["server"])
    # A closed socket has lost its owner, and a proxy closes one as soon as its own caller hangs up.
    if peer and peer.is_closed:
        return "its sender has hung up"
    if peer and peer.user in _proxy_users():
        return "it comes from a web server's account"
    return None


@cache
def _proxy_users() -> set[int]:
    """Without the service's own user, whose other programs are local callers."""
    if sys.platform != "linux":
        return set()
    import pwd

    users = set()
    for name in _PROXY_ACCOUNTS:
        with suppress(KeyError):
            users.add(pwd.getpwnam(name).pw_uid)
    return users - {os.geteuid()}


def _peer_socket(client: tuple[str, int], server: tuple[str, int]) -> _Socket | None:
    """The client's end of a TCP connection within this machine, where the system tells."""
    if sys.platform != "linux":
        return None
    family = socket.AF_INET6 if ":" in client[0] else socket.AF_INET
    try:
        ports = struct.pack("!HH", client[1], server[1])
        addresses = b"".join(socket.inet_pton(family, host).ljust(16, b"\0") for host in (client[0], server[0]))
        query = struct.pack("=BBxxI4s32sIII", family, socket.IPPROTO_TCP, _ANY, ports, addresses, 0, _ANY, _ANY)
        header = struct.pack("=IHHII", 16 + len(query), _SOCK_DIAG_BY_FAMILY, _NLM_F_REQUEST, 0, 0)
        with socket.socket(socket.AF_NETLINK, socket.SOCK_DGRAM, _NETLINK_SOCK_DIAG) as kernel:
            kernel.send(header + query)
            reply = kernel.recv(1024)
    except OSError:
        return None
    (kind,) = struct.unpack_from("=4xH", reply)
    if kind != _SOCK_DIAG_BY_FAMILY:
        return None
    user, inode = struct.unpack_from("=II", reply, _UID_AND_INODE_OFFSET)
    return _Socket(user, is_closed=inode == 0)
