"""Check a JSON object against the declared parameters, and turn checked values back into JSON."""

from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel, ValidationError

from augviz.errors import shorten, unknown
from augviz.ops.params import REQUIRED, Param


def read_fields(given: Mapping[str, Any], params: Mapping[str, Param]) -> dict[str, Any]:
    """Return every parameter's value, given or default.

    A ValueError names the faulty key, and says what that key allows.
    """
    for key in given:
        if key not in params:
            raise ValueError(unknown("key", key, params))
    return {key: _read(key, param, given.get(key, param.default)) for key, param in params.items()}


def _read(key: str, param: Param, value: object) -> Any:
    if value is REQUIRED:
        raise ValueError(f"'{key}' is missing. It must be {param.allowed}")
    try:
        return param.parse(value)
    except ValueError as error:
        raise ValueError(
            f"'{key}' must be {param.allowed}; got {shorten(value)}{_detail(error, value)}"
        ) from None


def _detail(error: ValueError, value: object) -> str:
    if not isinstance(error, ValidationError):
        return f" ({error})"
    first = error.errors()[0]
    if first["type"] == "value_error":
        return f" ({first['ctx']['error']})"
    if isinstance(value, dict) and first["loc"]:
        return f" ({first['loc'][0]}: {first['msg'].lower()})"
    return ""


def to_json(value: Any) -> Any:
    """Return a checked value as plain JSON data.

    Whole numbers are written without a decimal point.
    """
    value = value.model_dump(exclude_unset=True) if isinstance(value, BaseModel) else value
    if isinstance(value, dict):
        return {key: to_json(item) for key, item in value.items()}
    if isinstance(value, tuple | list):
        return [to_json(item) for item in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value
