"""Translate another library's pipeline or settings into a policy. All of it is read as data."""

from augviz.policy.importing.draft import Line, Translation
from augviz.policy.importing.files import translate_file
from augviz.policy.importing.items import Item, item_of, transforms_in
from augviz.policy.importing.pipelines import translate

__all__ = ["Item", "Line", "Translation", "item_of", "transforms_in", "translate", "translate_file"]
