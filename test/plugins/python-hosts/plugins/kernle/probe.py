"""A Kernle-style plugin that shows what its host does."""

import argparse
import sqlite3
import sys
import threading
import time
from pathlib import Path

from kernle.protocols import PROTOCOL_VERSION, PluginContext, PluginHealth, PluginProtocol, ToolDefinition
from kernle.types import PluginInfo, SearchResult


def schema(required=(), **types):
    return {
        "type": "object",
        "properties": {name: {"type": kind} for name, kind in types.items()},
        "required": list(required),
    }


class Probe(PluginProtocol):
    version = "2.1.0"
    protocol_version = PROTOCOL_VERSION

    def __init__(self):
        # A connection refuses every thread but the one that made it.
        self.database = sqlite3.connect(":memory:")
        self.threads = set()
        self.inside = 0
        self.attempts = 0
        self.seen()

    @property
    def name(self):
        return "probe"

    @property
    def description(self):
        return "Shows what its host does"

    def seen(self):
        self.database.execute("select 1")
        self.threads.add(threading.get_ident())

    def capabilities(self):
        return ["probing"]

    def activate(self, context: PluginContext):
        self.seen()
        self.context = context
        self.first_note = context.note("probe is up")

    def register_tools(self):
        self.seen()
        pair = schema(["a"], a="integer", b="integer")
        tools = {
            "keywords": (pair, lambda a, b=10: {"sum": a + b}),
            "any_keywords": (pair, lambda **given: given),
            "whole": (pair, lambda arguments: arguments),
            "whole_optional": (pair, lambda arguments=None: arguments),
            "nothing": ({}, lambda: "called"),
            "nothing_whole": (schema(), lambda arguments: {"got": arguments}),
            "one_keyword": (schema(["options"], options="object"), lambda options: {"got": options}),
            "named_like_a_property": (schema(args="array"), self.named_like_a_property),
            "later": (pair, self.later),
            "mistyped": (pair, self.mistyped),
            "attempts": ({}, lambda: self.attempts),
            "alone": ({}, self.alone),
            "quit": ({}, lambda: sys.exit(3)),
            "remember": ({}, self.remember),
            "jot": (schema(["text"], text="string"), self.jot),
            "own": ({}, self.own),
        }
        return [ToolDefinition(name, f"The tool {name}", *rest) for name, rest in tools.items()]

    def named_like_a_property(self, args: dict):
        return args

    async def later(self, a):
        self.seen()
        return a

    def mistyped(self, a):
        self.attempts += 1
        raise TypeError("unexpected keyword argument")

    def alone(self):
        self.seen()
        self.inside += 1
        time.sleep(0.01)
        together, self.inside = self.inside, self.inside - 1
        return {"together": together, "threads": len(self.threads)}

    def jot(self, text):
        return {"id": self.context.raw(text), "stack": self.context.active_stack_id}

    def remember(self):
        c = self.context
        ids = [
            c.episode("Bake rye", "Risen", lessons=["wait"], repeat=["steam"], avoid=["haste"], tags=["t"]),
            c.belief("Rye is dense", belief_type="hunch", confidence=0, context="baking"),
            c.value("patience", "Let dough rest", priority=70, context="baking"),
            c.goal("Master rye", description="by spring", goal_type="aspiration", priority="high"),
            c.note("Buy caraway", note_type="errand", tags=["shop"], context="baking"),
            c.relationship(
                "miller", trust_level=0.9, interaction_type="trade", notes="fair", entity_type="firm"
            ),
            c.raw("scribble", tags=["r"], derived_from=[self.first_note]),
        ]
        c.trust_set("miller", "flour", 0.75, evidence="never late")
        (found,) = c.search("caraway", limit=3, record_types=["note"], context="baking")
        (goal,) = c.get_goals(status="active")
        (miller,) = c.get_relationships(entity_id="miller", entity_type="firm", min_trust=0.5)
        return {
            "ids": ids,
            "found": [
                found.memory_type,
                found.memory_id,
                found.content,
                found.score,
                found.metadata["source"],
            ],
            "is_result": isinstance(found, SearchResult),
            "goal": [goal.id, goal.title, goal.priority, goal.status],
            "miller": [miller.other_entity_id, miller.trust_level, miller.interaction_count],
            "trust": [[each.domain, each.score] for each in c.trust_get("miller", domain="flour")],
        }

    def own(self):
        c = self.context
        return {
            "identity": [c.core_id, c.plugin_name, c.active_stack_id],
            "data": [isinstance(c.get_data_dir(), Path), str(c.get_data_dir())],
            "config": [c.get_config("unit"), c.get_config("absent", 7), c.get_config("absent")],
            "secrets": [c.get_secret("KEY"), c.get_secret("absent")],
            "info": PluginInfo(self.name, self.version).name,
            "cwd": Path.cwd().name,
        }

    def register_cli(self, subparsers: argparse._SubParsersAction):
        oven = subparsers.add_parser("oven", help="Work the oven").add_subparsers(required=True, dest="step")
        heat = oven.add_parser("heat")
        heat.add_argument("--to", type=int, required=True)
        heat.set_defaults(func=lambda args: print(f"{args.to} °C", end=""))
        oven.add_parser("burn").set_defaults(func=lambda args: print("smoke", file=sys.stderr) or 3)
        oven.add_parser("leave").set_defaults(func=lambda args: sys.exit("left early"))
        oven.add_parser("break").set_defaults(func=lambda args: 1 / 0)
        oven.add_parser("read").set_defaults(func=lambda args: Path("recipe.txt").read_text())
        oven.add_parser("state").set_defaults(func=lambda args: {"hot": True})
        subparsers.add_parser("shout", aliases=["yell"]).add_argument("word")

    def handle_cli(self, args):
        self.seen()
        return args.word.upper()

    def on_load(self, load):
        self.seen()
        load["crumbs"] = 3

    def on_status(self, status):
        self.seen()
        status["version"] = "mine"
        status.setdefault("probe", {})["ready"] = True

    def health_check(self):
        self.seen()
        return PluginHealth(True, "warm", details={"degrees": 40})
