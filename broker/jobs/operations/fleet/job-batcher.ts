import { setImmediate } from "node:timers/promises";
import type { Logger } from "pino";
import type { Fleet, Job } from "../../../store/fleet.js";

/** Sends changes to the shared queue in batches. One that is lost is repaired by the next sweep. */
export class JobBatcher {
  readonly #fleet: Fleet;
  readonly #log: Logger;
  /** An undefined job stands for a removal. */
  #changes = new Map<string, Job | undefined>();
  #sending: Promise<void> | undefined;

  constructor(fleet: Fleet, log: Logger) {
    this.#fleet = fleet;
    this.#log = log;
  }

  set(id: string, job: Job | undefined): void {
    this.#changes.set(id, job);
    this.#sending ??= this.#send();
  }

  async sent(): Promise<void> {
    await this.#sending;
  }

  async #send(): Promise<void> {
    while (this.#changes.size > 0) {
      await setImmediate();
      const changes = [...this.#changes];
      this.#changes = new Map();
      const added = changes.flatMap(([, job]) => job ?? []);
      const removed = changes.flatMap(([id, job]) => (job ? [] : [id]));
      try {
        if (added.length > 0) await this.#fleet.addJobs(added);
        if (removed.length > 0) await this.#fleet.removeJobs(removed);
      } catch (err) {
        this.#log.debug({ err }, "jobs_not_sent");
      }
    }
    this.#sending = undefined;
  }
}
