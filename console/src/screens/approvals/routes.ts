import { createRoute } from "@tanstack/react-router";
import { BadgeCheck } from "lucide-react";
import { ApprovalService } from "#gen/approvals";
import { lazyPage, rootRoute, type Screen } from "../../routing/screen.js";
import { oneOf, searchParams } from "../../routing/search.js";
import { WaitingCount } from "./waiting-count.js";

export const screen: Screen = {
  title: "Approvals",
  icon: BadgeCheck,
  path: "/approvals",
  needs: [ApprovalService.method.listApprovals],
  Badge: WaitingCount,
};

const parent = createRoute({ getParentRoute: () => rootRoute, path: "/approvals" });

// Written inside `addChildren`, a route would have its params inferred as `any`.
const list = createRoute({
  getParentRoute: () => parent,
  path: "/",
  component: lazyPage(() => import("./list-page.js"), "ApprovalsPage"),
});

const one = createRoute({
  getParentRoute: () => parent,
  path: "$id",
  validateSearch: searchParams({ view: oneOf("ascii") }),
  component: lazyPage(() => import("./approval-page.js"), "ApprovalPage"),
});

export const route = parent.addChildren([list, one]);
