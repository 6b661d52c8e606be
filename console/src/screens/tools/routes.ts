import { createRoute } from "@tanstack/react-router";
import { Wrench } from "lucide-react";
import { ToolService } from "#gen/tools";
import { lazyPage, rootRoute, type Screen } from "../../routing/screen.js";
import { oneOf, searchParams, text } from "../../routing/search.js";

export const screen: Screen = {
  title: "Tools",
  icon: Wrench,
  path: "/tools",
  needs: [ToolService.method.listTools],
};

const parent = createRoute({ getParentRoute: () => rootRoute, path: "/tools" });

// Written inside `addChildren`, a route would have its params inferred as `any`.
const list = createRoute({
  getParentRoute: () => parent,
  path: "/",
  validateSearch: searchParams({ q: text, category: text }),
  component: lazyPage(() => import("./list-page.js"), "ToolsPage"),
});

const one = createRoute({
  getParentRoute: () => parent,
  path: "$id",
  validateSearch: searchParams({
    call: text,
    stack: text,
    tab: oneOf("copy", "schema"),
    as: oneOf("command", "curl", "grpcurl", "typescript", "python"),
  }),
  component: lazyPage(() => import("./tool-page.js"), "ToolPage"),
});

export const route = parent.addChildren([list, one]);
