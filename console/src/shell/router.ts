import { type AnyRoute, createRouter, type Router } from "@tanstack/react-router";
import { rootRoute } from "../routing/screen.js";
import { parseSearch, stringifySearch } from "../routing/search.js";
import { Loading } from "../ui/states.js";
import { Layout } from "./layout.js";
import { CrashPage, NotFoundPage } from "./problem-pages.js";

export function consoleRouter<Tree extends AnyRoute>(routeTree: Tree): Router<Tree> {
  // It is set here because the layout lists the screens, and their routes hang from the root.
  rootRoute.update({ component: Layout });
  return createRouter({
    routeTree: routeTree as AnyRoute,
    basepath: "/console",
    parseSearch,
    stringifySearch,
    scrollRestoration: true,
    scrollToTopSelectors: ["#main"],
    defaultPendingComponent: Loading,
    defaultPendingMs: 200,
    defaultPendingMinMs: 0,
    defaultErrorComponent: CrashPage,
    defaultNotFoundComponent: NotFoundPage,
  }) as unknown as Router<Tree>;
}
