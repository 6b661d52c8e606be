import { createRoute } from "@tanstack/react-router";
import { Workflow } from "lucide-react";
import { WorkflowService } from "#gen/workflows";
import { lazyPage, rootRoute, type Screen } from "../../routing/screen.js";

export const screen: Screen = {
  title: "Workflows",
  icon: Workflow,
  path: "/workflows",
  needs: [WorkflowService.method.listWorkflows],
};

const parent = createRoute({ getParentRoute: () => rootRoute, path: "/workflows" });

export const route = parent.addChildren([
  createRoute({
    getParentRoute: () => parent,
    path: "/",
    component: lazyPage(() => import("./page.js"), "WorkflowsPage"),
  }),
]);
