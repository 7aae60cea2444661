"""Put the app together and serve it."""

import asyncio
import gc
import socket
import threading
import tomllib
import webbrowser
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import Any

import streamlit as st
from starlette.middleware import Middleware

from augviz.bundled import STREAMLIT_CONFIG
from augviz.errors import DataError, PolicyError
from augviz.ui import departures, downloads, memory
from augviz.ui.guard import Guard
from augviz.ui.launch import Launch
from augviz.ui.routes import routes
from augviz.ui.shell import show_app, show_failure

_EVERY_INTERFACE = ("0.0.0.0", "::")


def app_arguments(launch: Launch) -> dict[str, Any]:
    """The arguments of `st.App`."""
    memory.keep_compact()
    downloads.outlast_sweeps()
    loaded = threading.Event()

    @asynccontextmanager
    async def lifespan(_: object) -> AsyncIterator[None]:
        threading.Thread(target=_warm_up, args=(launch, loaded), daemon=True).start()
        _announce()
        watching = asyncio.create_task(departures.watch())
        yield
        watching.cancel()

    return {
        "script_path": partial(show_app, launch, loaded),
        "routes": routes(),
        "middleware": [Middleware(Guard)],
        "lifespan": lifespan,
        "on_script_error": show_failure,
    }


def serve(launch: Launch, *, port: int | None, host: str | None, headless: bool) -> None:
    config = dict(_flattened(tomllib.loads(STREAMLIT_CONFIG.read_text(encoding="utf-8"))))
    if headless:
        config["server.headless"] = True
    if host:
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
        socket.create_server((host, port or 0), family=family).close()
    except OSError as error:
        where = f"{host}, port {port}" if port else host
        reason = str(error.strerror).partition(" (while")[0]
        raise DataError(f"Cannot listen on {where}: {reason}.") from None


def _announce() -> None:
    address, base = st.get_option("server.address"), st.get_option("server.baseUrlPath")
    host = "localhost" if not address or address in _EVERY_INTERFACE else address
    scheme = "https" if st.get_option("server.sslCertFile") else "http"
    authority = f"{f'[{host}]' if ':' in host else host}:{st.get_option('server.port')}"
    url = f"{scheme}://{authority}/{base.strip('/')}"
    print(f"augviz is running at {url} (Ctrl+C stops it)", flush=True)
    if not st.get_option("server.headless"):
        threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()


def _warm_up(launch: Launch, loaded: threading.Event) -> None:
    """Import TensorFlow and compile the first grid while the browser is still opening."""
    gc.disable()  # the import makes a million lasting objects, which are pointless to scan
    try:
        from augviz.analysis.preview import Page, View, opening_policy
        from augviz.ui import actions  # noqa: F401
    finally:
        gc.freeze()
        gc.enable()
        loaded.set()
    with suppress(DataError, PolicyError):  # the page meets it too, and says so
        view = View(layers=launch.collection.first_layers, quick=True)
        Page(launch.policy or opening_policy(launch.collection), launch.collection, view).augment()
    memory.give_back()
