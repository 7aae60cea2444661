"""Find which account owns the other end of a local TCP connection.

This works only on Linux. In any doubt, the connection counts as someone else's.
"""

import os
import socket
import struct
import sys
from contextlib import suppress
from functools import cache
from ipaddress import IPv4Address, IPv6Address, ip_address
from pathlib import Path
from typing import NamedTuple

Address = tuple[str, int]

# From the manual page sock_diag(7).
_NETLINK_SOCK_DIAG, _SOCK_DIAG_BY_FAMILY, _NLM_F_REQUEST, _TCP_LISTEN = 4, 20, 1, 10
_HEADER, _REQUEST, _REPLY = map(struct.Struct, ("=IHHII", "=BBxxI", "=xB62xII"))
_ANY_STATE, _ANY_INTERFACE_AND_COOKIE = 0xFFFFFFFF, bytes(4) + b"\xff" * 8


class _End(NamedTuple):
    host: IPv4Address | IPv6Address
    port: int


class _Socket(NamedTuple):
    state: int
    account: int
    inode: int


def is_own(client: Address, server: Address) -> bool:
    """Whether the account that runs this process made the connection."""
    if sys.platform != "linux":
        return False
    found: _Socket | None
    try:
        ends = _end(client), _end(server)
        try:
            found = _ask_kernel(*ends)
        except OSError:  # sandboxes and small kernels lack that interface
            found = _search_tables(*ends)
    except (OSError, ValueError):
        return False
    # A socket that has been closed has no inode, and Linux then lists it as root's.
    if not found or not found.inode or found.state == _TCP_LISTEN:
        return False
    return found.account == os.geteuid()


@cache
def is_known() -> bool:
    """Whether this system reveals who owns a socket. A connection to ourselves tests that."""
    with (
        suppress(OSError),
        socket.create_server(("127.0.0.1", 0)) as server,
        socket.create_connection(server.getsockname(), timeout=1) as client,
    ):
        return is_own(client.getsockname(), server.getsockname())
    return False


def _end(address: Address) -> _End:
    host = ip_address(address[0])
    return _End(getattr(host, "ipv4_mapped", None) or host, address[1])


def _ask_kernel(client: _End, server: _End) -> _Socket:
    """Look the socket up through netlink. Searching /proc takes milliseconds on a busy server."""
    family = socket.AF_INET if client.host.version == 4 else socket.AF_INET6
    request = _REQUEST.pack(family, socket.IPPROTO_TCP, _ANY_STATE)
    request += struct.pack(
        "!HH16s16s", client.port, server.port, client.host.packed, server.host.packed
    )
    request += _ANY_INTERFACE_AND_COOKIE
    header = _HEADER.pack(_HEADER.size + len(request), _SOCK_DIAG_BY_FAMILY, _NLM_F_REQUEST, 0, 0)
    with socket.socket(socket.AF_NETLINK, socket.SOCK_DGRAM, _NETLINK_SOCK_DIAG) as kernel:
        kernel.settimeout(1)
        kernel.send(header + request)
        reply, (sender, _) = kernel.recvfrom(4096)
    if sender != 0 or _HEADER.unpack_from(reply)[1] != _SOCK_DIAG_BY_FAMILY:
        raise OSError("The kernel named no socket.")
    return _Socket(*_REPLY.unpack_from(reply, _HEADER.size))


def _search_tables(client: _End, server: _End) -> _Socket | None:
    """Find the socket in /proc. Both tables are read, as an IPv6 socket may connect over IPv4."""
    port = f":{client.port:04X} "
    for table in (Path("/proc/net/tcp"), Path("/proc/net/tcp6")):
        for line in table.read_text().splitlines() if table.exists() else ():
            if port in line:
                _, local, remote, state, _, _, _, account, _, inode, *_ = line.split()
                if (_listed(local), _listed(remote)) == (client, server):
                    return _Socket(int(state, 16), int(account), int(inode))
    return None


def _listed(text: str) -> _End:
    """Parse an address from /proc, which is written as 32-bit words in native byte order."""
    host, _, port = text.partition(":")
    words = (int(host[start : start + 8], 16) for start in range(0, len(host), 8))
    packed = b"".join(word.to_bytes(4, sys.byteorder) for word in words)
    return _end((str(ip_address(packed)), int(port, 16)))
