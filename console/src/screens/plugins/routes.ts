import { createRoute } from "@tanstack/react-router";
import { Blocks } from "lucide-react";
import { AdminService } from "#gen/admin";
import { lazyPage, rootRoute, type Screen } from "../../routing/screen.js";
import { oneOf, searchParams, text } from "../../routing/search.js";

export const screen: Screen = {
  title: "Plugins",
  icon: Blocks,
  path: "/plugins",
  needs: [AdminService.method.listPlugins],
};

const parent = createRoute({ getParentRoute: () => rootRoute, path: "/plugins" });

const list = createRoute({
  getParentRoute: () => parent,
  path: "/",
  validateSearch: searchParams({ q: text }),
  component: lazyPage(() => import("./page.js"), "PluginsPage"),
});

// It has two segments, since a plugin may be named "add".
const add = createRoute({
  getParentRoute: () => parent,
  path: "add/source",
  validateSearch: searchParams({
    kind: oneOf("path", "gitUrl", "archiveUrl", "npm", "pypi", "mcpCommand", "mcpUrl"),
  }),
  component: lazyPage(() => import("./add-page.js"), "AddPluginPage"),
});

const one = createRoute({
  getParentRoute: () => parent,
  path: "$name",
  validateSearch: searchParams({ tab: oneOf("about", "tools", "log", "config", "secrets"), find: text }),
  component: lazyPage(() => import("./plugin-page.js"), "PluginPage"),
});

export const route = parent.addChildren([list, add, one]);
