import type { Command } from "#gen/plugin";
import type { ToolRegistry } from "../../tools/registry.js";
import { type CompiledTools, compileTools, type Tool, type ToolProvider } from "../../tools/tool.js";
import type { Launch } from "./launch.js";

const COMMAND_NAME = /^[A-Za-z0-9][\w.:-]{0,63}$/;

/** Publishes the tools and commands that one plugin's processes register. */
export class Registrations {
  commands: readonly Command[] = [];
  readonly #provider: ToolProvider;
  readonly #registry: ToolRegistry;
  /** This is kept after `withdraw`, so that a call of a missing tool can be traced to its plugin. */
  #compiled: CompiledTools = { tools: [], warnings: [] };
  #warnings: readonly string[] = [];
  readonly #followed = new Set<Launch>();

  constructor(provider: ToolProvider, registry: ToolRegistry) {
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
    const publishLatest = async (): Promise<void> => {
      // A registration that arrives while this one compiles is picked up by the loop.
      launch.onRegistration = undefined;
      let registration: Launch["registration"];
      do {
        registration = launch.registration;
        const options = { previous: this.#compiled.tools, minTrust: launch.plan.minTrust };
        const compiled = await compileTools(this.#provider, registration?.tools ?? [], options);
        if (!this.#followed.has(launch)) return;
        this.#publish(compiled, registration?.commands ?? []);
        onPublished();
      } while (registration !== launch.registration);
      launch.onRegistration = () => void publishLatest();
    };
    await publishLatest();
  }

  /** Ignores the launch's later registrations. What it has registered stays published. */
  unfollow(launch: Launch | undefined): void {
    if (launch) this.#followed.delete(launch);
  }

  withdraw(): void {
    this.#followed.clear();
    this.commands = [];
    this.#warnings = [];
    this.#registry.set(this.#provider, []);
  }

  hasPublished(toolId: string): boolean {
    return this.#compiled.tools.some((tool) => tool.id === toolId);
  }

  report(): { toolIds: string[]; warnings: string[] } {
    const { ids, warnings } = this.#registry.report(this.#provider);
    return { toolIds: ids, warnings: [...this.#warnings, ...warnings] };
  }

  #publish(compiled: CompiledTools, commands: readonly Command[]): void {
    const misnamed = commands.filter(({ name }) => !COMMAND_NAME.test(name));
    this.commands = commands.filter(({ name }) => COMMAND_NAME.test(name));
    this.#compiled = compiled;
    this.#warnings = [
      ...compiled.warnings,
      ...misnamed.map(
        ({ name }) => `Command "${name}" was left out: a name is one word of up to 64 characters`,
      ),
    ];
    this.#registry.set(this.#provider, compiled.tools);
  }
}
