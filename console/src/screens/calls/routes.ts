import { createRoute } from "@tanstack/react-router";
import { Activity } from "lucide-react";
import { CallLogService } from "#gen/calls";
import { lazyPage, rootRoute, type Screen } from "../../routing/screen.js";

export const screen: Screen = {
  title: "Calls",
  icon: Activity,
  path: "/calls",
  needs: [CallLogService.method.readCallLog],
};

const parent = createRoute({ getParentRoute: () => rootRoute, path: "/calls" });

export const route = parent.addChildren([
  createRoute({
    getParentRoute: () => parent,
    path: "/",
    component: lazyPage(() => import("./page.js"), "CallsPage"),
  }),
]);
