import { setMaxListeners } from "node:events";

/** Which plugins are in debug mode. It lasts while anyone asks for it, and so ends with a command that dies. */
export class Debugging {
  readonly #modes = new Map<string, { holds: number; readonly end: AbortController }>();

  isOn(name: string): boolean {
    return this.#modes.has(name);
  }

  /** Undefined unless the plugin is in debug mode. It is aborted when that ends, and its deadlines apply again. */
  suspension(name: string): AbortSignal | undefined {
    return this.#modes.get(name)?.end.signal;
  }

  /** Gives the function that lets go. */
  hold(name: string): () => void {
    const mode = this.#modes.get(name) ?? { holds: 0, end: new AbortController() };
    setMaxListeners(0, mode.end.signal);
    this.#modes.set(name, mode);
    mode.holds += 1;
    return () => {
      mode.holds -= 1;
      if (mode.holds > 0) return;
      this.#modes.delete(name);
      mode.end.abort();
    };
  }
}
