import { createRoute } from "@tanstack/react-router";
import { Gauge } from "lucide-react";
import { AdminService } from "#gen/admin";
import { lazyPage, rootRoute, type Screen } from "../../routing/screen.js";

export const screen: Screen = {
  title: "Overview",
  icon: Gauge,
  path: "/overview",
  needs: [AdminService.method.getStatus],
};

const parent = createRoute({ getParentRoute: () => rootRoute, path: "/overview" });

export const route = parent.addChildren([
  createRoute({
    getParentRoute: () => parent,
    path: "/",
    component: lazyPage(() => import("./page.js"), "OverviewPage"),
  }),
]);
