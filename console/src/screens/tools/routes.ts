import { createRoute } from "@tanstack/react-router";
import { Wrench } from "lucide-react";
import { ToolService } from "#gen/tools";
import { lazyPage, rootRoute, type Screen } from "../../routing/screen.js";

export const screen: Screen = {
  title: "Tools",
  icon: Wrench,
  path: "/tools",
  needs: [ToolService.method.listTools],
};

const parent = createRoute({ getParentRoute: () => rootRoute, path: "/tools" });

export const route = parent.addChildren([
  createRoute({
    getParentRoute: () => parent,
    path: "/",
    component: lazyPage(() => import("./page.js"), "ToolsPage"),
  }),
]);
