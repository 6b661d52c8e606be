import { createRoute } from "@tanstack/react-router";
import { Activity } from "lucide-react";
import { CallLogService } from "#gen/calls";
import { lazyPage, rootRoute, type Screen } from "../../routing/screen.js";
import { flag, oneOf, searchParams, text } from "../../routing/search.js";
import { OUTCOMES } from "./outcomes.js";

export const screen: Screen = {
  title: "Calls",
  icon: Activity,
  path: "/calls",
  needs: [CallLogService.method.readCallLog],
};

const instant = (given: string): string | undefined => (Number.isNaN(Date.parse(given)) ? undefined : given);

// One call opens over the list, which so keeps its place. The page therefore belongs to the parent.
const parent = createRoute({
  getParentRoute: () => rootRoute,
  path: "/calls",
  validateSearch: searchParams({
    tool: text,
    caller: text,
    outcome: oneOf(...OUTCOMES),
    since: instant,
    until: instant,
    paused: flag,
  }),
  component: lazyPage(() => import("./page.js"), "CallsPage"),
});

const list = createRoute({ getParentRoute: () => parent, path: "/" });

const one = createRoute({ getParentRoute: () => parent, path: "$id" });

export const route = parent.addChildren([list, one]);
