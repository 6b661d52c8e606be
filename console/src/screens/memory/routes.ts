import { createRoute } from "@tanstack/react-router";
import { Brain } from "lucide-react";
import { GraphService } from "#gen/graph";
import { ImportService } from "#gen/import";
import { MemoryService } from "#gen/memory";
import { MEMORY_KINDS } from "../../../../broker/base/names.js";
import { lazyPage, rootRoute, type Screen } from "../../routing/screen.js";
import { flag, integer, oneOf, searchParams, text } from "../../routing/search.js";

export const screen: Screen = {
  title: "Memory",
  icon: Brain,
  path: "/memory",
  needs: [
    MemoryService.method.listMemories,
    MemoryService.method.writeMemories,
    GraphService.method.listNodes,
    ImportService.method.listDocuments,
  ],
};

const parent = createRoute({
  getParentRoute: () => rootRoute,
  path: "/memory",
  validateSearch: searchParams({ stack: text }),
  component: lazyPage(() => import("./stack.js"), "StackScope"),
});

const list = createRoute({
  getParentRoute: () => parent,
  path: "/",
  validateSearch: searchParams({
    q: text,
    kind: oneOf(...MEMORY_KINDS),
    show: oneOf("disputed", "suspect", "hidden"),
    source: text,
    tag: text,
    context: text,
    thread: text,
    from: text,
    to: text,
  }),
  component: lazyPage(() => import("./list/page.js"), "MemoriesPage"),
});

const add = createRoute({
  getParentRoute: () => parent,
  path: "new",
  component: lazyPage(() => import("./edit/page.js"), "AddPage"),
});

const working = createRoute({
  getParentRoute: () => parent,
  path: "working",
  validateSearch: searchParams({ budget: integer, format: oneOf("json") }),
  component: lazyPage(() => import("./working.js"), "WorkingMemoryPage"),
});

const documents = createRoute({
  getParentRoute: () => parent,
  path: "documents",
  validateSearch: searchParams({ q: text, hidden: flag }),
  component: lazyPage(() => import("./documents/page.js"), "DocumentsPage"),
});

const graph = createRoute({
  getParentRoute: () => parent,
  path: "graph",
  validateSearch: searchParams({
    q: text,
    node: text,
    to: text,
    depth: oneOf("2", "3"),
    direction: oneOf("out", "in"),
  }),
  component: lazyPage(() => import("./graph/page.js"), "GraphPage"),
});

const stacks = createRoute({
  getParentRoute: () => parent,
  path: "stacks",
  component: lazyPage(() => import("./stacks.js"), "StacksPage"),
});

const detail = createRoute({
  getParentRoute: () => parent,
  path: "$id",
  component: lazyPage(() => import("./detail/page.js"), "MemoryPage"),
});

const correct = createRoute({
  getParentRoute: () => parent,
  path: "$id/correct",
  component: lazyPage(() => import("./edit/page.js"), "CorrectPage"),
});

export const route = parent.addChildren([list, add, working, documents, graph, stacks, detail, correct]);
