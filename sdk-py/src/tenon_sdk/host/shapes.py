"""Tells what kind of plugin some code holds, by its members and never by its base class."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from types import ModuleType

from tenon_sdk import Plugin
from tenon_sdk.host.signatures import accepts

TOOL_MEMBERS = ("tool_id", "category", "name", "description", "input_schema", "execute")

# The name that a hosted plugin says Hello with. Its own was not chosen for Tenon, and need not match.
ANY_NAME = ""


@dataclass(frozen=True)
class KernlePlugin:
    construct: Callable[[], object]
    """Not yet called, because its host chooses the thread."""


@dataclass(frozen=True)
class ChaosCypherTool:
    instance: object


Shape = Plugin | KernlePlugin | ChaosCypherTool


class ShapeError(Exception):
    """The code was imported, and holds nothing that can be served."""


def recognise(loaded: object) -> Shape:
    """Finds the plugin in a module, or in the one object that an entry names."""
    if not isinstance(loaded, ModuleType):
        return _first_of([loaded])

    plugins = {name: value for name, value in vars(loaded).items() if isinstance(value, Plugin)}
    if "plugin" in plugins or len({id(plugin) for plugin in plugins.values()}) == 1:
        return plugins.get("plugin") or next(iter(plugins.values()))
    if plugins:
        raise ShapeError(f"it has several plugins ({', '.join(plugins)}). Name the one to serve `plugin`.")
    return _first_of(list(_own_classes(loaded)))


def _own_classes(module: ModuleType) -> Iterator[type]:
    for value in vars(module).values():
        if isinstance(value, type) and value.__module__ == module.__name__ and not _is_abstract(value):
            yield value


def _is_abstract(cls: type) -> bool:
    return bool(getattr(cls, "__abstractmethods__", None) or getattr(cls, "_is_protocol", False))


def _first_of(candidates: list[object]) -> Shape:
    near_misses = []
    for candidate in candidates:
        if isinstance(candidate, Plugin):
            return candidate
        missing = _missing(candidate)
        if "execute" in missing or (missing and hasattr(candidate, "activate")):
            continue
        # Its constructor may set the rest. One that needs arguments is a helper, not the tool.
        if missing and not _takes_no_arguments(candidate):
            near_misses.append(_lacks(candidate, missing))
            continue
        instance = _construct(candidate)
        if missing := _missing(instance):
            near_misses.append(_lacks(candidate, missing))
        else:
            return ChaosCypherTool(instance)

    for candidate in candidates:
        if callable(getattr(candidate, "activate", None)):
            return KernlePlugin(partial(_construct, candidate))

    raise ShapeError(
        f"it has no plugin. {''.join(near_misses)}Expected a tenon_sdk.Plugin, a class with an activate "
        f"method, or a class with {', '.join(TOOL_MEMBERS)}."
    )


def _missing(candidate: object) -> list[str]:
    members = dir(candidate)
    return [member for member in TOOL_MEMBERS if member not in members]


def _lacks(candidate: object, missing: list[str]) -> str:
    return f"{getattr(candidate, '__name__', type(candidate).__name__)} lacks {', '.join(missing)}. "


def _takes_no_arguments(candidate: object) -> bool:
    return not isinstance(candidate, type) or accepts(candidate, 0)


def _construct(candidate: object) -> object:
    return candidate() if isinstance(candidate, type) else candidate
