import { Listeners } from "../../base/listeners.js";

/** Which plugins are in debug mode. It lasts while anyone asks for it, and so ends with a command that dies. */
export class Debugging {
  /** Tells the name of a plugin whose mode has changed. */
  readonly changes = new Listeners<string>();
  readonly #holds = new Map<string, number>();

  isOn(name: string): boolean {
    return this.#holds.has(name);
  }

  /** Gives the function that lets go. */
  hold(name: string): () => void {
    this.#count(name, 1);
    return () => this.#count(name, -1);
  }

  #count(name: string, change: 1 | -1): void {
    const wasOn = this.isOn(name);
    const holds = (this.#holds.get(name) ?? 0) + change;
    if (holds > 0) this.#holds.set(name, holds);
    else this.#holds.delete(name);
    if (wasOn !== this.isOn(name)) this.changes.emit(name);
  }
}
