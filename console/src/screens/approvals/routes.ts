import { createRoute } from "@tanstack/react-router";
import { BadgeCheck } from "lucide-react";
import { ApprovalService } from "#gen/approvals";
import { lazyPage, rootRoute, type Screen } from "../../routing/screen.js";

export const screen: Screen = {
  title: "Approvals",
  icon: BadgeCheck,
  path: "/approvals",
  needs: [ApprovalService.method.listApprovals],
};

const parent = createRoute({ getParentRoute: () => rootRoute, path: "/approvals" });

export const route = parent.addChildren([
  createRoute({
    getParentRoute: () => parent,
    path: "/",
    component: lazyPage(() => import("./page.js"), "ApprovalsPage"),
  }),
]);
