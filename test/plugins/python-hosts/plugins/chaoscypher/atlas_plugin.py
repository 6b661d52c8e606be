"""A tool that uses each of its context's services. The input names the method to run."""

from dataclasses import dataclass
from types import SimpleNamespace

from chaoscypher_core.exceptions import OperationError
from pydantic import BaseModel


class NewNode(BaseModel):
    label: str
    template_id: str | None = None
    properties: dict[str, int] = {}


@dataclass
class NewEdge:
    source_node_id: str
    target_node_id: str
    label: str


class Atlas:
    tool_id = "atlas.run"
    category = "graph"
    name = "Atlas"
    description = "Keeps a graph of what a model says"

    @property
    def input_schema(self):
        return {"type": "object", "required": ["method"]}

    async def execute(self, inputs, context):
        return await getattr(self, inputs.pop("method"))(context, **inputs)

    async def describe(self, context, label):
        llm = context.llm_service
        if llm is None:
            return {"llm_service": None}
        task = await llm.queue_operation(
            task_type="chat",
            operation_name="chat_completion",
            messages=[{"role": "user", "content": f"Describe {label}"}],
            temperature=0,
            priority=5,
            metadata={"tool": "atlas.run"},
            stream=False,
        )
        answer = await llm.wait_for_result(task, timeout=llm.settings.timeouts.llm_chat_wait)
        node = context.graph_manager.create_node({"label": label, "properties": {"about": answer["content"]}})
        found = context.search_repository.keyword_search(label, limit=5)
        return {
            "answer": answer,
            "status": await llm.get_task_status(task),
            "cancelled": await llm.cancel_task(task),
            "node": node.model_dump(),
            "found": [each.label for each in context.graph_manager.get_nodes_batch([id for id, _ in found])],
        }

    async def members(self, context):
        settings = context.settings
        return {
            "absent": [name for name, value in vars(context).items() if value is None],
            "settings": settings and {"llm": vars(settings.llm), "chunking": vars(settings.chunking)},
        }

    async def embed(self, context, text):
        return vars(await context.embedding_provider.embed(text))

    async def extract(self, context, **options):
        return await context.structured_extractor.extract_structured(**options)

    async def import_internals(self, context):
        try:
            from chaoscypher_core.adapters.llm import ProviderFactory  # noqa: F401
        except ImportError as error:
            raise OperationError("No provider") from error

    async def use_internals(self, context):
        return context.graph_manager.session

    async def give_up(self, context):
        llm = context.llm_service
        task = await llm.queue_operation("chat", "slow", [{"role": "user", "content": "Take your time"}])
        return {"cancelled": await llm.cancel_task(task), "status": await llm.get_task_status(task)}

    async def find(self, context, query, vector):
        search = context.search_repository
        return {"vector": search.vector_search(vector, k=1), "hybrid": await search.hybrid_search(query, k=1)}

    async def build(self, context):
        graph = context.graph_manager
        town = graph.create_template({"name": "Town", "type": "node", "schema": {"required": ["people"]}})
        ely = graph.create_node(NewNode(label="Ely", template_id=town.id, properties={"people": 20}))
        york = graph.create_node(SimpleNamespace(label="York", template_id=town.id, properties={"people": 9}))
        road = graph.create_edge(NewEdge(ely.id, york.id, "road"))
        ely.properties["people"] += 1
        graph.update_node(ely.id, ely)
        graph.update_edge(road.id, {**road.model_dump(), "label": "rail"})
        graph.update_template(town.id, {"description": "A place"})
        return {
            "ely": graph.get_node(ely.id).model_dump(include={"label", "properties"}),
            "road": graph.get_edge(road.id).label,
            "town": graph.get_template(town.id).model_dump(mode="json"),
            "second": [node.label for node in graph.list_nodes(template_id=town.id, skip=1, limit=1)],
            "edges": [edge.label for edge in graph.list_edges(source_node_id=ely.id)],
            "listed": town.id in [each.id for each in graph.list_templates(type="node")],
            "counts": [graph.count_nodes(template_id=town.id), graph.count_edges(label="rail")],
            "deleted": [
                graph.delete_edge(road.id),
                graph.delete_node(york.id),
                graph.delete_node(york.id),
                graph.delete_template(town.id, force=True),
            ],
            "gone": [graph.get_node(york.id), graph.get_edge(road.id), graph.get_template(town.id)],
        }

    async def create(self, context, node):
        return context.graph_manager.create_node(node)

    async def update(self, context, id, changes):
        return context.graph_manager.update_node(id, changes)

    async def read_in(self, context, text):
        started = await context.import_service.add("notes.md", text)
        operation = await context.operations_service.wait(started.operation_id)
        document = await context.import_service.get(started.document.id)
        return {"operation": operation.state, "chunks": document.chunk_count}
