"""Turns a hook that changes a dict in place into one that gives the plugin's part."""

from collections.abc import Callable
from copy import deepcopy
from typing import Any


def part_of(hook: Callable[[dict[str, Any]], object], shown: dict[str, Any]) -> dict[str, Any]:
    edited = deepcopy(shown)
    hook(edited)
    return _changes(shown, edited)


def _changes(before: dict[str, Any], after: dict[str, Any]) -> dict[str, Any]:
    return {
        key: _change(before.get(key), value)
        for key, value in after.items()
        if key not in before or before[key] != value
    }


def _change(before: object, after: object) -> object:
    """Leaves out what the broker already shows, which would otherwise take its share of a budget twice."""
    if isinstance(before, dict) and isinstance(after, dict):
        return _changes(before, after)
    if isinstance(before, list) and isinstance(after, list):
        return [item for item in after if item not in before]
    return after
