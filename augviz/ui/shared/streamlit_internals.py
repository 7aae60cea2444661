"""All that augviz takes from Streamlit's Python beyond its public interface."""

from streamlit import config
from streamlit.runtime import get_instance
from streamlit.runtime.scriptrunner import get_script_run_ctx, script_runner

UPLOAD_ROUTE = r"/_stcore/upload_file/([^/]+)/"
"""Its group is the session."""


def leave_keras_alone() -> None:
    """After each script run Streamlit clears Keras's session, with no option to stop it.

    That drops TensorFlow's kernel cache, so the next graph is loaded again and leaks 5 MB.
    """
    script_runner._clean_problem_modules = lambda: None


def allow_host(name: str) -> None:
    """Where hosts are listed, Streamlit refuses the socket of any other."""
    if listed := config.get_option("server.allowedHosts"):
        config.set_option("server.allowedHosts", [*listed, name])


def session_id() -> str:
    """Of the script run that calls it."""
    context = get_script_run_ctx()
    return context.session_id if context else ""


def uploaded_bytes(session: str) -> int:
    held = get_instance().uploaded_file_mgr.file_storage.get(session, {})  # type: ignore[attr-defined]
    return sum(len(file.data) for file in list(held.values()))


def forget_uploaded_files() -> None:
    """Of the script run that calls it. Streamlit would keep them until the session ends."""
    get_instance().uploaded_file_mgr.remove_session_files(session_id())


def is_connected(session: str) -> bool:
    return get_instance().is_active_session(session)


def close_session(session: str) -> None:
    """On the server's event loop."""
    get_instance().close_session(session)
