import { createRoute } from "@tanstack/react-router";
import { rootRoute, type Screen } from "../routing/screen.js";
import * as access from "../screens/access/routes.js";
import * as approvals from "../screens/approvals/routes.js";
import * as calls from "../screens/calls/routes.js";
import * as memory from "../screens/memory/routes.js";
import * as overview from "../screens/overview/routes.js";
import * as plugins from "../screens/plugins/routes.js";
import * as tools from "../screens/tools/routes.js";
import * as workflows from "../screens/workflows/routes.js";

/** In the order of the navigation. */
export const SCREENS: readonly Screen[] = [
  overview.screen,
  tools.screen,
  calls.screen,
  approvals.screen,
  workflows.screen,
  plugins.screen,
  memory.screen,
  access.screen,
];

// The layout sends it on to the first screen that the session may see.
const home = createRoute({ getParentRoute: () => rootRoute, path: "/" });

export const routeTree = rootRoute.addChildren([
  home,
  overview.route,
  tools.route,
  calls.route,
  approvals.route,
  workflows.route,
  plugins.route,
  memory.route,
  access.route,
]);
