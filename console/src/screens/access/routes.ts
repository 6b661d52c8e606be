import { createRoute } from "@tanstack/react-router";
import { ShieldCheck } from "lucide-react";
import { TrustService } from "#gen/trust";
import { lazyPage, rootRoute, type Screen } from "../../routing/screen.js";

export const screen: Screen = {
  title: "Trust and access",
  icon: ShieldCheck,
  path: "/access",
  needs: [TrustService.method.getTrust],
};

const parent = createRoute({ getParentRoute: () => rootRoute, path: "/access" });

export const route = parent.addChildren([
  createRoute({
    getParentRoute: () => parent,
    path: "/",
    component: lazyPage(() => import("./page.js"), "AccessPage"),
  }),
]);
