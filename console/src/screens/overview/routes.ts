import { createRoute } from "@tanstack/react-router";
import { Gauge } from "lucide-react";
import { AdminService } from "#gen/admin";
import { lazyPage, rootRoute, type Screen } from "../../routing/screen.js";
import { oneOf, searchParams } from "../../routing/search.js";

export const screen: Screen = {
  title: "Overview",
  icon: Gauge,
  path: "/overview",
  needs: [AdminService.method.getStatus],
};

const parent = createRoute({ getParentRoute: () => rootRoute, path: "/overview" });

const index = createRoute({
  getParentRoute: () => parent,
  path: "/",
  validateSearch: searchParams({ last: oneOf("1h", "6h", "24h", "7d", "30d") }),
  component: lazyPage(() => import("./page.js"), "OverviewPage"),
});

export const route = parent.addChildren([index]);
