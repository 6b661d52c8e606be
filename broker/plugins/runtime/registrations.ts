import type { Command, Registration } from "#gen/plugin";
import type { WorkerPool } from "../../base/workers/pool.js";
import type { Pins } from "../../tools/pins.js";
import type { ToolRegistry } from "../../tools/registry.js";
import { type CompiledTools, compileTools, type Tool, type ToolProvider } from "../../tools/tool.js";
import { Pacer } from "../process/pacer.js";
import type { Launch } from "./launch.js";
import { MAX_COMMANDS, MAX_TOOLS } from "./link.js";

const COMMAND_NAME = /^[A-Za-z0-9][\w.:-]{0,63}$/;
/** A plugin that registers more often than this is paced. Any other's tools are published at once. */
const PROMPT_PER_SECOND = 20;

/** Publishes the tools and commands that one plugin's processes register. */
export class Registrations {
  commands: readonly Command[] = [];
  readonly #provider: ToolProvider;
  readonly #registry: ToolRegistry;
  readonly #workers: WorkerPool;
  readonly #pins: Pins;
  #withheld: readonly Tool[] = [];
  #isPublished = false;
  /** This is kept after `withdraw`, so that a call of a missing tool can be traced to its plugin. */
  #compiled: CompiledTools = { tools: [], warnings: [] };
  #warnings: readonly string[] = [];
  readonly #followed = new Set<Launch>();

  constructor(
    provider: ToolProvider,
    { registry, workers, pins }: { registry: ToolRegistry; workers: WorkerPool; pins: Pins },
  ) {
    this.#pins = pins;
    this.#workers = workers;
    this.#provider = provider;
    this.#registry = registry;
  }

  /** A tool that a later registration leaves unchanged stays the same object. */
  get tools(): readonly Tool[] {
    return this.#compiled.tools;
  }

  /** Publishes the launch's registration, and each later one until `unfollow`. Among replicas, the last one wins. */
  async follow(launch: Launch, onPublished: () => void): Promise<void> {
    this.#followed.add(launch);
    const pacer = new Pacer();
    let recent: number[] = [];
    let published: Launch["registration"];
    const publish = async (): Promise<void> => {
      published = launch.registration;
      const compiled = await this.#compile(published?.tools ?? [], launch.plan.minTrust);
      if (!this.#followed.has(launch)) return;
      this.#publish(compiled, published?.commands ?? []);
      onPublished();
    };
    // Of the registrations that arrive while one is published, or during the rest after it, only the last counts.
    const catchUp = async (): Promise<void> => {
      launch.onRegistration = undefined;
      while (published !== launch.registration && this.#followed.has(launch)) {
        const startedAt = performance.now();
        await publish();
        recent = [...recent.slice(-PROMPT_PER_SECOND), startedAt].filter((time) => time > startedAt - 1000);
        if (recent.length > PROMPT_PER_SECOND) await pacer.rest(startedAt);
      }
      launch.onRegistration = () => void catchUp();
    };
    launch.onRegistration = undefined;
    await publish();
    // One more is awaited, since a plugin may register again as it activates. A flood must not hold up the start.
    if (published !== launch.registration) await publish();
    void catchUp();
  }

  /** Publishes what a process of an earlier daemon registered. */
  async restore({ tools, commands }: Registration, minTrust: number | undefined): Promise<void> {
    this.#publish(await this.#compile(tools, minTrust), commands);
  }

  /** Ignores the launch's later registrations. What it has registered stays published. */
  unfollow(launch: Launch | undefined): void {
    if (launch) this.#followed.delete(launch);
  }

  withdraw(): void {
    this.#followed.clear();
    this.commands = [];
    this.#warnings = [];
    this.#withheld = [];
    this.#isPublished = false;
    this.#registry.set(this.#provider, []);
  }

  /** The tools that differ from their pins. */
  get withheld(): readonly Tool[] {
    return this.#withheld;
  }

  /** Call it when the pins, or `pin_tools`, may have changed. */
  applyPins(): void {
    if (!this.#isPublished) return;
    const { tools } = this.#compiled;
    const withheld = new Set(tools.filter((tool) => !this.#pins.allows(tool)));
    this.#withheld = [...withheld];
    this.#registry.set(
      this.#provider,
      tools.filter((tool) => !withheld.has(tool)),
    );
  }

  hasPublished(toolId: string): boolean {
    return this.#compiled.tools.some((tool) => tool.id === toolId);
  }

  report(): { toolIds: string[]; warnings: string[] } {
    const { ids, warnings } = this.#registry.report(this.#provider);
    const { length } = this.#withheld;
    const withheld =
      length > 0
        ? [
            `${length} new or changed ${length === 1 ? "tool is" : "tools are"} withheld until "tenon plugin accept ${this.#provider.name}"`,
          ]
        : [];
    return { toolIds: ids, warnings: [...withheld, ...this.#warnings, ...warnings] };
  }

  async #compile(tools: Registration["tools"], minTrust: number | undefined): Promise<CompiledTools> {
    const options = { previous: this.#compiled.tools, minTrust, workers: this.#workers };
    const compiled = await compileTools(this.#provider, tools.slice(0, MAX_TOOLS), options);
    const excess = tools.length > MAX_TOOLS ? [`Only its first ${MAX_TOOLS} tools are used`] : [];
    return { ...compiled, warnings: [...excess, ...compiled.warnings] };
  }

  #publish(compiled: CompiledTools, given: readonly Command[]): void {
    const commands = given.slice(0, MAX_COMMANDS);
    const misnamed = commands.filter(({ name }) => !COMMAND_NAME.test(name));
    this.commands = commands.filter(({ name }) => COMMAND_NAME.test(name));
    this.#compiled = compiled;
    this.#warnings = [
      ...(given.length > MAX_COMMANDS ? [`Only its first ${MAX_COMMANDS} commands are used`] : []),
      ...compiled.warnings,
      ...misnamed.map(
        ({ name }) => `Command "${name}" was left out: a name is one word of up to 64 characters`,
      ),
    ];
    this.#isPublished = true;
    this.applyPins();
  }
}
