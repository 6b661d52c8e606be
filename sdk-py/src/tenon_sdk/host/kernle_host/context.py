"""The context that a Kernle plugin gets once, in `activate`, and keeps."""

from collections.abc import Callable
from dataclasses import asdict
from datetime import datetime
from typing import Any

from tenon_sdk import Context, Memory, MemoryMatch, current_context
from tenon_sdk.host.kernle_host.protocols import SearchResult


def _forwarded(name: str) -> Callable[..., Any]:
    """Finds the call when it is called, so that a plugin may keep `context.note` too."""

    def method(self: "PluginContext", *args: object, **options: object) -> Any:
        return getattr(self._current, name)(*args, **options)

    return method


class PluginContext:
    """Works for the call at hand and otherwise, as on a thread of its own, for the active stack."""

    def __init__(self, activation: Context) -> None:
        self._activation = activation

    @property
    def _current(self) -> Context:
        return current_context() or self._activation

    @property
    def core_id(self) -> str:
        return self._current.core_id

    @property
    def plugin_name(self) -> str:
        return self._current.plugin_name

    @property
    def active_stack_id(self) -> str | None:
        """The stack that a write would go to."""
        return self._current.stack_id

    episode = _forwarded("episode")
    belief = _forwarded("belief")
    value = _forwarded("value")
    goal = _forwarded("goal")
    note = _forwarded("note")
    relationship = _forwarded("relationship")
    raw = _forwarded("raw")
    get_relationships = _forwarded("get_relationships")
    get_goals = _forwarded("get_goals")
    trust_set = _forwarded("trust_set")
    trust_get = _forwarded("trust_get")
    get_data_dir = _forwarded("get_data_dir")
    get_config = _forwarded("get_config")
    get_secret = _forwarded("get_secret")

    def search(self, query: str, **options: Any) -> list[SearchResult]:
        return [_to_result(match) for match in self._current.search(query, **options)]


def _to_result(match: MemoryMatch) -> SearchResult:
    metadata: dict[str, Any] = {
        **_to_dict(match.memory),
        "similarity": match.similarity,
        "count": match.count,
        "corrections": [_to_dict(each) for each in match.corrections],
    }
    return SearchResult(metadata.pop("kind"), metadata.pop("id"), match.content, match.score, metadata)


def _to_dict(memory: Memory) -> dict[str, Any]:
    # Plugins pass metadata to json.dumps, which takes no datetime.
    return {
        key: value.isoformat() if isinstance(value, datetime) else value
        for key, value in asdict(memory).items()
    }
