import type { Socket } from "node:net";
import type { Limits } from "../../base/config/limits.js";
import { whenAborted } from "../../base/waiting.js";

/** What tells one TCP connection from the others of a listener. */
interface Ends {
  readonly localAddress?: string | undefined;
  readonly remoteAddress?: string | undefined;
  readonly remotePort?: number | undefined;
}

interface Peer {
  readonly key: string;
  readonly socket: Socket;
  /** The good tokens that it has shown, each with the way to stop following it. A proxy shows many. */
  readonly tokens: Map<AbortSignal, () => void>;
}

/** A listener's connections. One with no good token is a stranger: it has little time, and gives way. */
export class Peers {
  readonly #limits: Limits;
  readonly #all = new Map<string, Peer>();
  /** Oldest first, with the timer that will close each. */
  readonly #strangers = new Map<Peer, NodeJS.Timeout>();

  constructor(limits: Limits) {
    this.#limits = limits;
  }

  /** False, with the socket closed, when clients with tokens hold every place. */
  admit(socket: Socket): boolean {
    const [oldest] = this.#strangers.keys();
    if (oldest && this.#all.size >= this.#limits.maxConnections) this.#drop(oldest);
    if (this.#all.size >= this.#limits.maxConnections || socket.remotePort === undefined) {
      socket.destroy();
      return false;
    }
    const peer: Peer = { key: keyOf(socket), socket, tokens: new Map() };
    this.#all.set(peer.key, peer);
    this.#startClock(peer);
    socket.once("close", () => this.#drop(peer));
    return true;
  }

  /** The connection has shown a token, which is good until `revoked`. */
  vouchFor(ends: Ends, revoked: AbortSignal): void {
    const peer = this.#all.get(keyOf(ends));
    if (!peer || peer.tokens.has(revoked)) return;
    this.#stopClock(peer);
    const release = whenAborted(revoked, () => {
      peer.tokens.delete(revoked);
      if (peer.tokens.size === 0) this.#startClock(peer);
    });
    peer.tokens.set(revoked, release);
  }

  close(): void {
    for (const peer of this.#all.values()) this.#drop(peer);
  }

  #startClock(peer: Peer): void {
    this.#strangers.set(
      peer,
      setTimeout(() => this.#drop(peer), this.#limits.authenticationTimeoutMs),
    );
  }

  #stopClock(peer: Peer): void {
    clearTimeout(this.#strangers.get(peer));
    this.#strangers.delete(peer);
  }

  #drop(peer: Peer): void {
    if (this.#all.get(peer.key) === peer) this.#all.delete(peer.key);
    this.#stopClock(peer);
    for (const release of peer.tokens.values()) release();
    peer.socket.destroy();
  }
}

function keyOf({ localAddress, remoteAddress, remotePort }: Ends): string {
  return `${localAddress} ${remoteAddress} ${remotePort}`;
}
