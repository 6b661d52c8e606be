import { createRoute } from "@tanstack/react-router";
import { Brain } from "lucide-react";
import { GraphService } from "#gen/graph";
import { ImportService } from "#gen/import";
import { MemoryService } from "#gen/memory";
import { lazyPage, rootRoute, type Screen } from "../../routing/screen.js";

export const screen: Screen = {
  title: "Memory",
  icon: Brain,
  path: "/memory",
  needs: [
    MemoryService.method.listMemories,
    GraphService.method.listNodes,
    ImportService.method.listDocuments,
  ],
};

const parent = createRoute({ getParentRoute: () => rootRoute, path: "/memory" });

export const route = parent.addChildren([
  createRoute({
    getParentRoute: () => parent,
    path: "/",
    component: lazyPage(() => import("./page.js"), "MemoryPage"),
  }),
]);
