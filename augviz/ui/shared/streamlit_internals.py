"""All that augviz takes from Streamlit's Python beyond its public interface."""

from streamlit.runtime import get_instance
from streamlit.runtime.scriptrunner import get_script_run_ctx, script_runner


def leave_keras_alone() -> None:
    """After each script run Streamlit clears Keras's session, with no option to stop it.

    That drops TensorFlow's kernel cache, so the next graph is loaded again and leaks 5 MB.
    """
    script_runner._clean_problem_modules = lambda: None


def session_id() -> str:
    """Of the script run that calls it."""
    context = get_script_run_ctx()
    return context.session_id if context else ""


def is_connected(session: str) -> bool:
    return get_instance().is_active_session(session)


def close_session(session: str) -> None:
    """On the server's event loop."""
    get_instance().close_session(session)
