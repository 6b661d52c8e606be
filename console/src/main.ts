import { start } from "./shell/app.js";
import { consoleRouter } from "./shell/router.js";
import { routeTree } from "./shell/screens.js";

const router = consoleRouter(routeTree);

declare module "@tanstack/react-router" {
  interface Register {
    router: typeof router;
  }
}

start(router);
