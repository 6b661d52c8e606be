import type { Principal } from "./principal.js";

/** Who makes a request of a service, and for which open call, if any. */
export interface Requester {
  readonly principal: Principal;
  /** A request made for a call works on that call's stack, even when it has none. */
  readonly call?: { readonly stackId: string | undefined } | undefined;
}
