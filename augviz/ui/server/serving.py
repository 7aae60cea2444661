"""Assemble the app from its routes and middleware, and start the server."""

import asyncio
import os
import socket
import threading
import tomllib
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager
from functools import partial
from typing import Any

import streamlit as st
from starlette.middleware import Middleware

from augviz.errors import DataError
from augviz.runtime.bundled import STREAMLIT_CONFIG
from augviz.ui.server import session_cleanup, tab  # noqa: F401 (tab registers its actions)
from augviz.ui.server.announcing import announced
from augviz.ui.server.origin_guard import OriginGuard
from augviz.ui.server.routes import routes
from augviz.ui.server.shell import show_app, show_failure
from augviz.ui.server.sign_in import SignIn
from augviz.ui.server.upload_limit import UploadLimit
from augviz.ui.server.visitors import Visitors
from augviz.ui.server.warming import warm_up
from augviz.ui.shared import memory
from augviz.ui.shared.streamlit_internals import keep_keras_session
from augviz.ui.state.launch import Launch


def app_arguments(launch: Launch) -> dict[str, Any]:
    """Return the keyword arguments for `st.App`."""
    memory.limit_arenas()
    keep_keras_session()

    @asynccontextmanager
    async def lifespan(_: object) -> AsyncIterator[None]:
        threading.Thread(target=warm_up, args=(launch.document,), daemon=True).start()
        watching = asyncio.create_task(session_cleanup.watch())
        with announced():
            yield
        watching.cancel()

    return {
        "script_path": partial(show_app, launch),
        "routes": routes(),
        "middleware": [Middleware(each) for each in (OriginGuard, SignIn, Visitors, UploadLimit)],
        "lifespan": lifespan,
        "on_script_error": show_failure,
    }


def serve(launch: Launch, *, port: int | None, host: str | None, headless: bool) -> None:
    config = dict(_flattened(tomllib.loads(STREAMLIT_CONFIG.read_text(encoding="utf-8"))))
    if headless:
        config["server.headless"] = True
    if host := host or os.environ.get("STREAMLIT_SERVER_ADDRESS"):
        config["server.address"] = host
    if port:
        config["server.port"] = port
    _check_address(config["server.address"], port)
    st.App(**app_arguments(launch)).run(config=config)


def _flattened(table: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def _check_address(host: str, port: int | None) -> None:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        # Bind without listening, or a program that waits for the port would connect too early.
        with socket.socket(family) as probe:
            probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, os.name == "posix")
            probe.bind((host, port or 0))
    except OSError as error:
        where = f"{host}, port {port}" if port else host
        raise DataError(f"Cannot listen on {where}: {error.strerror}.") from None
