"""Who gets in without the token, and that no other account comes to see it."""

import os
import socket
import stat
import subprocess
import sys
import threading
from contextlib import contextmanager
from pathlib import Path
from queue import Queue
from urllib.parse import urlsplit

import pytest
import uvicorn
from starlette.responses import PlainTextResponse
from starlette.websockets import WebSocket

from augviz.ui.server import announcing, sign_in, socket_owner
from augviz.ui.server.sign_in import TOKEN, SignIn

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux names the account")
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as another account")
WEBSOCKET = (
    *("Connection: Upgrade", "Upgrade: websocket", "Sec-WebSocket-Version: 13"),
    f"Sec-WebSocket-Key: {'A' * 22}==",
)
VISITOR = """
import os, socket, sys, encodings.idna
account, host, port, request = sys.argv[1:]
os.setuid(int(account))
with socket.create_connection((host, int(port))) as connection:
    connection.sendall(request.encode())
    print(connection.recv(4096).decode().partition("\\r\\n\\r\\n")[0])
"""


def listening(host):
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, 0), family=family)
    except OSError:
        pytest.skip(f"this machine has no {host}")


async def welcome(scope, receive, send):
    if scope["type"] == "websocket":
        await WebSocket(scope, receive, send).accept()
    else:
        await PlainTextResponse("welcome")(scope, receive, send)


@pytest.fixture(params=["127.0.0.1", "::1"])
def visit(request, monkeypatch):
    """Gives the head of the answer of a real server, which has nothing but the sign-in."""
    monkeypatch.setattr(sign_in, "is_on_loopback", lambda: True)
    server = uvicorn.Server(uvicorn.Config(SignIn(welcome), lifespan="off", log_config=None))

    def visit(*headers, path="/", account=None):
        text = "\r\n".join([f"GET {path} HTTP/1.1", "Host: localhost", *headers, "", ""])
        account = os.geteuid() if account is None else account
        command = [sys.executable, "-c", VISITOR, *map(str, (account, *visit.address, text))]
        return subprocess.check_output(command, text=True)

    with listening(request.param) as listener:
        visit.address = listener.getsockname()[:2]
        (thread := threading.Thread(target=server.run, args=([listener],))).start()
        yield visit
        server.should_exit = True
        thread.join()


def status(head):
    return int(head.split()[1])


def test_the_owner_needs_no_token_and_gets_no_cookie(visit):
    assert status(head := visit()) == 200 and "cookie" not in head.lower()
    assert status(visit(*WEBSOCKET)) == 101


@as_root
def test_another_account_needs_the_token(visit):
    assert status(visit(account=1234)) == status(visit(*WEBSOCKET, account=1234)) == 403
    assert status(visit(path="/?token=wrong", account=1234)) == 403
    head = visit(path=f"/?token={TOKEN}", account=1234)
    cookie = "Cookie: " + head.partition("set-cookie: ")[2].partition(";")[0]
    assert status(head) == status(visit(cookie, account=1234)) == 200
    assert status(visit(cookie, *WEBSOCKET, account=1234)) == 101


@as_root
def test_root_needs_the_token_of_a_server_that_is_not_its_own(visit, monkeypatch):
    monkeypatch.setattr(os, "geteuid", lambda: 1234)
    assert (status(visit(account=1234)), status(visit(account=0))) == (200, 403)


def test_a_proxy_of_another_account_sends_the_token_as_a_header(visit, monkeypatch):
    owner = os.geteuid()
    monkeypatch.setattr(os, "geteuid", lambda: owner + 1)
    assert status(visit("Authorization: Bearer wrong", account=owner)) == 403
    head = visit(bearer := f"Authorization: Bearer {TOKEN}", account=owner)
    assert status(head) == 200 and "cookie" not in head.lower()
    assert status(visit(bearer, *WEBSOCKET, account=owner)) == 101


def test_a_forwarded_visitor_is_not_the_owner_even_through_the_owners_proxy(visit):
    for header in ("X-Forwarded-Host: a", "Forwarded: for=a", "Via: 1.1 a", "X-Real-IP: ::1"):
        assert status(visit(header)) == 403
    with socket.create_connection(visit.address) as owners:
        host, port = owners.getsockname()[:2]
        named = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
        assert status(visit(f"X-Forwarded-For: {named}")) == 403


def test_where_the_system_names_no_account_everyone_needs_the_token(visit, monkeypatch):
    monkeypatch.setattr(socket_owner, "sys", type("Mac", (), {"platform": "darwin"}))
    assert (status(visit()), status(visit(path=f"/?token={TOKEN}"))) == (403, 200)


@pytest.mark.parametrize("has_netlink", [True, False])
@pytest.mark.parametrize(
    ("served", "called"),
    [("127.0.0.1", "127.0.0.1"), ("::1", "::1"), ("127.0.0.1", "::ffff:127.0.0.1")],
)
def test_only_an_open_socket_has_an_owner(monkeypatch, has_netlink, served, called):
    def unsupported(*_):
        raise OSError

    if not has_netlink:
        monkeypatch.setattr(socket_owner, "_ask_kernel", unsupported)
    listening("::1" if ":" in called else called).close()
    with listening(served) as listener:
        server = listener.getsockname()[:2]
        with socket.create_connection((called, server[1])):
            accepted, client = listener.accept()
            assert socket_owner.is_own(client[:2], server)
            assert not socket_owner.is_own(server, ("127.0.0.1", 0))
        with accepted:
            assert not socket_owner.is_own(client[:2], server)


@pytest.fixture
def announce(monkeypatch, tmp_path):
    """Gives what a browser is started with, and the log, which every account may read at first."""

    @contextmanager
    def announce(is_on_loopback, is_known):
        options = {"server.address": "127.0.0.1", "server.port": 8501, "server.baseUrlPath": ""}
        monkeypatch.delenv("AUGVIZ_TOKEN", raising=False)
        monkeypatch.setattr(announcing.st, "get_option", options.get)
        monkeypatch.setattr(announcing.platform, "release", lambda: "6.1")
        monkeypatch.setattr(announcing, "is_on_loopback", lambda: is_on_loopback)
        monkeypatch.setattr(socket_owner, "is_known", lambda: is_known)
        monkeypatch.setattr(announcing.webbrowser, "open", (opened := Queue()).put)
        with (log := tmp_path / "log").open("w") as file, monkeypatch.context() as patch:
            log.chmod(0o644)
            patch.setattr(sys, "stdout", file)
            with announcing.announced():
                yield opened.get(), log

    return announce


def test_an_owner_who_needs_no_token_finds_none_in_the_log(announce):
    with announce(is_on_loopback=True, is_known=True) as (opened, log):
        assert opened == "http://127.0.0.1:8501/" and opened in log.read_text()
        assert TOKEN not in log.read_text() and stat.S_IMODE(log.stat().st_mode) == 0o644


@pytest.mark.parametrize(("is_on_loopback", "is_known"), [(False, True), (True, False)])
def test_the_token_is_only_where_no_other_account_can_read(announce, is_on_loopback, is_known):
    with announce(is_on_loopback, is_known) as (opened, log):
        page = Path(urlsplit(opened).path)
        assert TOKEN not in opened and f"?token={TOKEN}" in page.read_text()
        assert f"?token={TOKEN}" in log.read_text()
        assert not (log.stat().st_mode | page.parent.stat().st_mode) & 0o077
    assert not page.exists()
