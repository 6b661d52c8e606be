import type { DescMethod } from "@bufbuild/protobuf";
import { type AsyncRouteComponent, createRootRoute, lazyRouteComponent } from "@tanstack/react-router";
import type { LucideIcon } from "lucide-react";
import type { ComponentType, FunctionComponent } from "react";
import { checkSession, untilPresent } from "../api/session.js";

export const rootRoute = createRootRoute();

/** What the navigation knows of a screen. */
export interface Screen {
  readonly title: string;
  readonly icon: LucideIcon;
  /** Every URL of the screen begins with this. */
  readonly path: `/${string}`;
  /** A session that may use any one of these sees the screen. */
  readonly needs: readonly DescMethod[];
  /** Shown after the title in the navigation, such as a count. */
  readonly Badge?: ComponentType;
}

/** A route's component, whose code is loaded when it is first shown. */
export function lazyPage<Name extends string>(
  load: () => Promise<Record<NoInfer<Name>, FunctionComponent>>,
  name: Name,
): AsyncRouteComponent<object> {
  return lazyRouteComponent(async () => {
    await untilPresent();
    try {
      return { default: (await load())[name] };
    } catch (error) {
      // A browser does not try a failed module again, so the router reloads the page. That needs the daemon.
      await checkSession();
      await untilPresent();
      throw error;
    }
  });
}
