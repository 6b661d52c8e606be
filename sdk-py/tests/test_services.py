"""The services from plain code. The conformance suite covers their awaited form."""

import asyncio
import json
import time
from datetime import datetime, timezone

import pytest

from tenon_sdk import AsyncClient, Cancellation, Client, Code, Reason, TenonError


def failure_of(action):
    with pytest.raises(TenonError) as failure:
        action()
    return failure.value


def test_the_graph_keeps_properties_exact_and_lists_in_pages(tenon):
    graph = tenon.graph
    schema = {"type": "object", "required": ["serial"]}
    template = graph.create_template("Plane", "node", schema=schema)
    assert graph.get_template(template.id).schema == schema
    planes = [
        graph.create_node(f"No. {n}", template_id=template.id, properties={"serial": 2**70 + n})
        for n in range(3)
    ]
    assert planes[1].properties == {"serial": 2**70 + 1}
    assert list(graph.list_nodes(template_id=template.id, page_size=2)) == planes

    first, second, third = (plane.id for plane in planes)
    graph.create_edge(first, second, "before")
    graph.create_edge(second, third, "before")
    assert graph.shortest_path(first, third).nodes == planes
    assert graph.neighbours(second, direction="in").nodes == planes[:1]

    assert graph.update_node(first, label="Jack").properties == planes[0].properties
    graph.delete_template(template.id, force=True)
    assert graph.update_node(first, properties={}).properties == {}
    graph.delete_node(second)
    assert (graph.get_node(second), graph.count_edges(label="before")) == (None, 0)


def test_only_a_read_that_asks_shows_what_a_distrusted_source_wrote(tenon):
    with Client(tenon.address, as_client="stranger") as stranger:
        node = stranger.graph.create_node("Rumour")
    tenon.trust_set("client:stranger", "general", 0)
    assert list(tenon.graph.list_nodes(label="Rumour")) == []
    assert list(tenon.graph.list_nodes(label="Rumour", include_distrusted=True)) == [node]
    assert tenon.graph.get_node(node.id, include_distrusted=True) == node


def test_a_missing_stack_is_not_taken_for_a_missing_item(tenon):
    assert failure_of(lambda: tenon.graph.get_node("a", stack_id="nowhere")).reason == "STACK_NOT_FOUND"


def test_an_import_takes_a_tables_options_and_gives_warnings(tenon):
    table = "Titel\nKäse:b\nc:d".encode("latin-1")
    started = tenon.imports.add("a.csv", table, delimiter=":", encoding="latin1")
    [warning] = tenon.imports.wait(started.document.id).warnings
    assert "line 2 as the header (Käse, b)" in warning
    assert "--header-row" in str(failure_of(lambda: tenon.imports.add("a.csv", table, header_row=0)))
    tenon.imports.delete(started.document.id)


def test_a_file_larger_than_one_message_is_imported_whole(tenon):
    content = ("Saw, plane and sand the board. " * 20 + "\n\n") * 2000 + "Finish with béeswax."
    started = tenon.imports.add("notes.txt", content)
    document = tenon.imports.wait(started.document.id)
    assert (document.state, document.size_bytes) == ("ready", len(content.encode()))
    [hit] = tenon.search.keyword("béeswax", corpora=["chunks"])
    assert hit.metadata["document_id"] == document.id
    assert document in tenon.imports.list()
    tenon.imports.delete(document.id)
    assert failure_of(lambda: tenon.imports.get(document.id)).code == Code.NOT_FOUND


def test_an_operation_is_watched_to_its_end(tenon):
    queued = tenon.operations.queue("workshop.double", {"number": 4})
    *_, ended = tenon.operations.watch(queued.id)
    assert (ended.state, ended.input, ended.output) == ("succeeded", {"number": 4}, {"result": 8})
    assert next(tenon.operations.list(name="workshop.double")).id == queued.id


def test_giving_up_a_wait_leaves_the_work_alone(tenon):
    async def awaited():
        async with AsyncClient(tenon.address) as client:
            await client.operations.wait(queued.id, 0.01)

    queued = tenon.operations.queue("workshop.double", {"number": 1}, delay_ms=600_000)
    assert failure_of(lambda: tenon.operations.wait(queued.id, 0.01)).code == Code.DEADLINE_EXCEEDED
    assert failure_of(lambda: asyncio.run(awaited())).code == Code.DEADLINE_EXCEEDED
    assert tenon.operations.get(queued.id).state == "queued"
    tenon.operations.cancel(queued.id)
    assert tenon.operations.wait(queued.id).failure.code == Code.CANCELLED


def test_a_plugin_subscribes_from_its_activation_and_emits(tenon):
    ping = tenon.events.emit("ping", {"n": 2**70})
    assert ping.type == "operator/ping"
    pongs = tenon.events.subscribe(types=["*/pong"], after=ping.cursor)
    pong = next(pongs)
    assert (pong.source, pong.stack_id, pong.data) == ("plugin:workshop", "default", {"n": 2**70})
    assert pong.time.tzinfo
    tenon.events.emit("ping")
    latest = next(pongs)
    pongs.close()
    assert list(tenon.events.subscribe(types=["*/pong"], last=2, follow=False)) == [pong, latest]


@pytest.mark.parametrize("last", [1, 2])
@pytest.mark.parametrize("how", ["cancel", "close"])
def test_a_subscription_ends_in_a_batch_or_in_a_wait(tenon, how, last):
    tenon.events.emit("tick")
    cancellation = Cancellation()
    with Client(tenon.address) as client:
        ticks = client.events.subscribe(types=["*/tick"], last=last, cancellation=cancellation)
        assert next(ticks).data == {}
        (cancellation.cancel if how == "cancel" else client.close)()
        assert list(ticks) == []


def test_a_reader_is_told_that_it_missed_events(tenon):
    unknown = "9" * 15
    failure = failure_of(lambda: next(tenon.events.subscribe(after=unknown)))
    assert (failure.code, failure.reason) == (Code.DATA_LOSS, Reason.EVENTS_MISSED)
    cursor = json.loads(failure.details_json)["cursor"]

    async def awaited():
        async with AsyncClient(tenon.address) as client:
            events = client.events.subscribe(
                types=["*/told"], after=unknown, on_missed=lambda _: client.events.emit("told")
            )
            return await anext(events)

    told = asyncio.run(awaited())
    assert list(tenon.events.subscribe(types=["*/told"], after=cursor, follow=False)) == [told]


def test_a_client_without_a_model_is_told_which_key_to_set(tenon):
    assert "llm.chat_model" in failure_of(lambda: tenon.llm.chat("Hello")).message


@pytest.mark.parametrize(
    ("misuse", "named"),
    [
        (lambda tenon: tenon.graph.create_node("a", properties={"b": object()}), "properties"),
        (lambda tenon: tenon.graph.get_nodes("one id"), "ids"),
        (lambda tenon: tenon.imports.add("a.txt", None), "content"),
        (lambda tenon: tenon.imports.add("a.txt", "\ud800"), "content"),
        (lambda tenon: tenon.llm.embed("one text"), "texts"),
        (lambda tenon: tenon.llm.chat([{"role": "user", "text": "a"}]), "messages"),
        (lambda tenon: tenon.llm.queue_operation("embedding", "name", "a"), "embedding"),
        (lambda tenon: tenon.events.emit("a", {"b": object()}), "data"),
        (lambda tenon: next(tenon.events.subscribe(types="node.*")), "types"),
        (lambda tenon: tenon.search.vector(["a"]), "vector"),
        (lambda tenon: tenon.operations.queue("workshop.double", delay_ms=-1), "delay_ms"),
    ],
)
def test_a_bad_argument_is_refused_by_name(tenon, misuse, named):
    failure = failure_of(lambda: misuse(tenon))
    assert failure.code == Code.INVALID_ARGUMENT
    assert named in failure.message


def test_a_time_is_a_datetime_and_a_naive_one_is_local(tenon):
    noon = datetime(2023, 5, 8, 12)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "EAST-3")
        time.tzset()
        written = tenon.note("Lunch", occurred_at=noon)
    time.tzset()
    assert tenon.get_memory(written).occurred_at == datetime(2023, 5, 8, 9, tzinfo=timezone.utc)
    failure = failure_of(lambda: tenon.search("Lunch", occurred_since="2023-05-08"))
    assert failure.code == Code.INVALID_ARGUMENT
    assert "occurred_since: it takes a datetime, not str" in failure.message
