import { createRoute } from "@tanstack/react-router";
import { Blocks } from "lucide-react";
import { AdminService } from "#gen/admin";
import { lazyPage, rootRoute, type Screen } from "../../routing/screen.js";

export const screen: Screen = {
  title: "Plugins",
  icon: Blocks,
  path: "/plugins",
  needs: [AdminService.method.listPlugins],
};

const parent = createRoute({ getParentRoute: () => rootRoute, path: "/plugins" });

export const route = parent.addChildren([
  createRoute({
    getParentRoute: () => parent,
    path: "/",
    component: lazyPage(() => import("./page.js"), "PluginsPage"),
  }),
]);
