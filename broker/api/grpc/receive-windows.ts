import type { Http2Session, ServerHttp2Stream } from "node:http2";
import type { ServerInterceptingCall, ServerInterceptor } from "@grpc/grpc-js";
import { WIDE_WINDOW_BYTES } from "#sdk/wire/method";
import { rawCallOf } from "./raw-call.js";

const USUAL_WINDOW_BYTES = 65_535;
const LARGE_MESSAGE_BYTES = 32 * 1024;
/** A stream that waits for room in memory still takes in a window's worth, so these two bound what that comes to. */
const MAX_WIDE_STREAMS = 8;
const MAX_WIDE_CONNECTIONS = 8;
/** A window stays wide for so long after a message begins, and as long again for each window's worth of it. */
const LINGER_MS = 2000;
const CHECK_MS = 100;

/**
 * Widens the flow-control window of a TCP connection while large messages come in on its few streams. Only what the
 * daemon receives is affected: what it sends a Node client still fits the socket, so the two cannot block each other.
 */
export class ReceiveWindows {
  readonly #all = new WeakMap<Http2Session, ReceiveWindow>();
  readonly #wide = new Set<ReceiveWindow>();

  readonly interceptor: ServerInterceptor = (_method, call) => {
    const { stream } = rawCallOf(call);
    const { session } = stream;
    if (session) {
      const window = this.#all.get(session) ?? new ReceiveWindow(session, this.#wide);
      this.#all.set(session, window);
      window.add(stream);
    }
    return call as ServerInterceptingCall;
  };

  /** A caller with a good token has begun to send a message. */
  expect(call: object, bytes: number): void {
    const session = bytes >= LARGE_MESSAGE_BYTES && rawCallOf(call).stream.session;
    if (session) this.#all.get(session)?.widen(bytes);
  }
}

class ReceiveWindow {
  readonly #session: Http2Session;
  /** The listener's windows that are wide, or that their peers may still take to be. */
  readonly #wide: Set<ReceiveWindow>;
  readonly #streams = new Set<ServerHttp2Stream>();
  #state: "usual" | "widening" | "wide" | "narrowing" = "usual";
  #wantedUntilMs = 0;
  #checks: NodeJS.Timeout | undefined;

  constructor(session: Http2Session, wide: Set<ReceiveWindow>) {
    this.#session = session;
    this.#wide = wide;
  }

  add(stream: ServerHttp2Stream): void {
    this.#streams.add(stream);
    stream.on("close", () => this.#streams.delete(stream));
    if (this.#state === "wide") this.#check();
  }

  widen(bytes: number): void {
    this.#wantedUntilMs = performance.now() + LINGER_MS * (1 + bytes / WIDE_WINDOW_BYTES);
    if (this.#state !== "usual" || !this.#isWanted || this.#wide.size >= MAX_WIDE_CONNECTIONS) return;
    this.#wide.add(this);
    this.#checks = setInterval(() => this.#check(), CHECK_MS).unref();
    this.#state = "widening";
    this.#resize(WIDE_WINDOW_BYTES, () => {
      this.#state = "wide";
      this.#check();
    });
  }

  get #isWanted(): boolean {
    return this.#streams.size <= MAX_WIDE_STREAMS && performance.now() < this.#wantedUntilMs;
  }

  #check(): void {
    if (this.#state === "narrowing" && this.#isOverrun) this.#session.destroy();
    if (this.#session.destroyed) this.#release();
    else if (this.#state === "wide" && !this.#isWanted) {
      this.#state = "narrowing";
      this.#resize(USUAL_WINDOW_BYTES, () => this.#release());
    }
  }

  /** A narrower window binds a peer only once it has acknowledged it. One that sends this much first never will. */
  get #isOverrun(): boolean {
    const full = [...this.#streams].filter(({ readableLength }) => readableLength > WIDE_WINDOW_BYTES / 4);
    return full.length > 3 * MAX_WIDE_STREAMS;
  }

  #resize(bytes: number, onAcknowledged: () => void): void {
    this.#session.setLocalWindowSize(bytes);
    this.#session.settings({ initialWindowSize: bytes }, (error) =>
      error ? this.#release() : onAcknowledged(),
    );
  }

  #release(): void {
    clearInterval(this.#checks);
    this.#wide.delete(this);
    this.#state = "usual";
  }
}
