import { createRoute } from "@tanstack/react-router";
import { Workflow } from "lucide-react";
import { WorkflowService } from "#gen/workflows";
import { lazyPage, rootRoute, type Screen } from "../../routing/screen.js";
import { listSearch, runSearch, workflowSearch } from "./places.js";

export const screen: Screen = {
  title: "Workflows",
  icon: Workflow,
  path: "/workflows",
  needs: [WorkflowService.method.listWorkflows],
};

const parent = createRoute({ getParentRoute: () => rootRoute, path: "/workflows" });

const list = createRoute({
  getParentRoute: () => parent,
  path: "/",
  validateSearch: listSearch,
  component: lazyPage(() => import("./list-page.js"), "WorkflowsPage"),
});

const one = createRoute({
  getParentRoute: () => parent,
  path: "$name",
  validateSearch: workflowSearch,
  component: lazyPage(() => import("./workflow-page.js"), "WorkflowPage"),
});

const run = createRoute({
  getParentRoute: () => parent,
  path: "runs/$id",
  validateSearch: runSearch,
  component: lazyPage(() => import("./runs/run-page.js"), "RunPage"),
});

export const route = parent.addChildren([list, one, run]);
