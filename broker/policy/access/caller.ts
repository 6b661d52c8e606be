import type { Principal } from "./principal.js";

/** Who makes a request of a service, and for which open call, if any. */
export interface Caller {
  readonly principal: Principal;
  /** The request's own W3C trace context, which wins over its call's. */
  readonly traceparent?: string | undefined;
  /** A request made for a call works on that call's stack, even when it has none. */
  readonly call?:
    | {
        readonly stackId: string | undefined;
        /** The only stacks that may be used for it, if they are limited. */
        readonly allowedStackIds?: readonly string[] | undefined;
        readonly traceparent?: string | undefined;
      }
    | undefined;
}
