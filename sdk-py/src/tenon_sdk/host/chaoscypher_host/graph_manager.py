"""The graph as a Chaos Cypher tool uses it: synchronous, with dicts or objects in and models out."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, is_dataclass
from functools import cache
from inspect import signature
from itertools import islice
from typing import Any, TypeVar

import tenon_sdk
from tenon_sdk import Code, TenonError
from tenon_sdk.services.graph import Graph
from tenon_sdk.services.link import Blocking


class _Model:
    def model_dump(self, **options: Any) -> dict[str, Any]:
        """Takes the options of pydantic's."""
        shape: type = type(self)
        dumped: dict[str, Any] = _adapter(shape).dump_python(self, **options)
        return dumped


class Node(tenon_sdk.Node, _Model):
    pass


class Edge(tenon_sdk.Edge, _Model):
    pass


class Template(tenon_sdk.Template, _Model):
    pass


Model = TypeVar("Model", bound=_Model)


class GraphManager:
    """`get_` gives None, and `delete_` False, when there is no such item. Filters are the SDK's."""

    def __init__(self, graph: Graph[Blocking]) -> None:
        self._graph = graph

    def create_node(self, node: object) -> Node:
        return _as(Node, _write(self._graph.create_node, _fields_of(node)))

    def get_node(self, node_id: str) -> Node | None:
        found = self._graph.get_node(node_id)
        return _as(Node, found) if found else None

    def get_nodes_batch(self, node_ids: Iterable[str]) -> list[Node]:
        return _slice(Node, self._graph.get_nodes(list(node_ids)))

    def list_nodes(self, *, skip: int = 0, limit: int | None = None, **filters: Any) -> list[Node]:
        return _slice(Node, self._graph.list_nodes(**filters), skip, limit)

    def count_nodes(self, **filters: Any) -> int:
        return self._graph.count_nodes(**filters)

    def update_node(self, node_id: str, changes: object) -> Node:
        return _as(Node, _update(self._graph.update_node, self._graph.get_node, node_id, changes))

    def delete_node(self, node_id: str) -> bool:
        return _delete(lambda: self._graph.delete_node(node_id))

    def create_edge(self, edge: object) -> Edge:
        return _as(Edge, _write(self._graph.create_edge, _fields_of(edge)))

    def get_edge(self, edge_id: str) -> Edge | None:
        found = self._graph.get_edge(edge_id)
        return _as(Edge, found) if found else None

    def list_edges(self, *, skip: int = 0, limit: int | None = None, **filters: Any) -> list[Edge]:
        return _slice(Edge, self._graph.list_edges(**filters), skip, limit)

    def count_edges(self, **filters: Any) -> int:
        return self._graph.count_edges(**filters)

    def update_edge(self, edge_id: str, changes: object) -> Edge:
        return _as(Edge, _update(self._graph.update_edge, self._graph.get_edge, edge_id, changes))

    def delete_edge(self, edge_id: str) -> bool:
        return _delete(lambda: self._graph.delete_edge(edge_id))

    def create_template(self, template: object) -> Template:
        return _as(Template, _write(self._graph.create_template, _fields_of(template)))

    def get_template(self, template_id: str) -> Template | None:
        found = self._graph.get_template(template_id)
        return _as(Template, found) if found else None

    def list_templates(self, *, skip: int = 0, limit: int | None = None, **filters: Any) -> list[Template]:
        return _slice(Template, self._graph.list_templates(**filters), skip, limit)

    def count_templates(self, **filters: Any) -> int:
        return self._graph.count_templates(**filters)

    def update_template(self, template_id: str, changes: object) -> Template:
        changed = _update(self._graph.update_template, self._graph.get_template, template_id, changes)
        return _as(Template, changed)

    def delete_template(self, template_id: str, force: bool = False) -> bool:
        return _delete(lambda: self._graph.delete_template(template_id, force=force))


@cache
def _adapter(shape: type) -> Any:
    from pydantic import TypeAdapter

    return TypeAdapter(shape)


def _as(shape: type[Model], record: object) -> Model:
    return shape(**vars(record))


def _slice(
    shape: type[Model], records: Iterable[object], skip: int = 0, limit: int | None = None
) -> list[Model]:
    return [_as(shape, record) for record in islice(records, skip, None if limit is None else skip + limit)]


def _fields_of(given: Any) -> dict[str, Any]:
    """What is set in a dict, a pydantic model, a dataclass or a plain object."""
    if isinstance(given, Mapping):
        fields = given
    elif hasattr(given, "model_dump"):
        fields = given.model_dump()
    elif is_dataclass(given) and not isinstance(given, type):
        fields = asdict(given)
    elif hasattr(given, "__dict__"):
        fields = {name: value for name, value in vars(given).items() if not name.startswith("_")}
    else:
        raise TenonError(Code.INVALID_ARGUMENT, f"Give a dict or an object with fields, not {given!r}")
    return {name: value for name, value in fields.items() if value is not None}


def _write(write: Callable[..., object], fields: dict[str, Any], *args: str) -> object:
    try:
        signature(write).bind(*args, **fields)
    except TypeError as error:
        raise TenonError(Code.INVALID_ARGUMENT, f"{write.__name__}: {error}") from None
    return write(*args, **fields)


def _update(update: Callable[..., object], get: Callable[[str], object], id: str, changes: object) -> object:
    """An item that was read may be sent back whole, as long as its fixed fields are as they were."""
    fields = _fields_of(changes)
    fixed = fields.keys() - (signature(update).parameters.keys() - {"id"})
    if fixed and (stored := get(id)):
        for name in fixed & vars(stored).keys():
            if name in ("created_at", "updated_at") or fields[name] == getattr(stored, name):
                del fields[name]
    return _write(update, fields, id)


def _delete(delete: Callable[[], None]) -> bool:
    try:
        delete()
    except TenonError as error:
        if error.code == Code.NOT_FOUND:
            return False
        raise
    return True
