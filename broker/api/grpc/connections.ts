import type { Socket } from "node:net";
import type { Limits } from "../../base/config/limits.js";
import { whenAborted } from "../../base/waiting.js";

/** What tells one TCP connection from the others of a listener. */
interface Ends {
  readonly localAddress?: string | undefined;
  readonly remoteAddress?: string | undefined;
  readonly remotePort?: number | undefined;
}

interface Connection {
  readonly key: string;
  readonly socket: Socket;
  /** The good tokens that it has shown, each with the way to stop following it. A proxy shows many. */
  readonly tokens: Map<AbortSignal, () => void>;
}

/** A listener's connections. One that has shown no good token is closed soon, or sooner to make room. */
export class Connections {
  readonly #limits: Limits;
  readonly #all = new Map<string, Connection>();
  /** The oldest comes first, with the timer that will close each. */
  readonly #unauthenticated = new Map<Connection, NodeJS.Timeout>();

  constructor(limits: Limits) {
    this.#limits = limits;
  }

  /** False, with the socket closed, when clients with tokens hold every place. */
  admit(socket: Socket): boolean {
    const [oldest] = this.#unauthenticated.keys();
    if (oldest && this.#all.size >= this.#limits.maxConnections) this.#drop(oldest);
    if (this.#all.size >= this.#limits.maxConnections || socket.remotePort === undefined) {
      socket.destroy();
      return false;
    }
    const connection: Connection = { key: keyOf(socket), socket, tokens: new Map() };
    this.#all.set(connection.key, connection);
    this.#startClock(connection);
    socket.once("close", () => this.#drop(connection));
    return true;
  }

  /** The connection has shown a token, which is good until `revoked`. */
  authenticated(ends: Ends, revoked: AbortSignal): void {
    const connection = this.#all.get(keyOf(ends));
    if (!connection || connection.tokens.has(revoked)) return;
    this.#stopClock(connection);
    const release = whenAborted(revoked, () => {
      connection.tokens.delete(revoked);
      if (connection.tokens.size === 0) this.#startClock(connection);
    });
    connection.tokens.set(revoked, release);
  }

  close(): void {
    for (const connection of this.#all.values()) this.#drop(connection);
  }

  #startClock(connection: Connection): void {
    this.#unauthenticated.set(
      connection,
      setTimeout(() => this.#drop(connection), this.#limits.authenticationTimeoutMs),
    );
  }

  #stopClock(connection: Connection): void {
    clearTimeout(this.#unauthenticated.get(connection));
    this.#unauthenticated.delete(connection);
  }

  #drop(connection: Connection): void {
    if (this.#all.get(connection.key) === connection) this.#all.delete(connection.key);
    this.#stopClock(connection);
    for (const release of connection.tokens.values()) release();
    connection.socket.destroy();
  }
}

function keyOf({ localAddress, remoteAddress, remotePort }: Ends): string {
  return `${localAddress} ${remoteAddress} ${remotePort}`;
}
