import type { Command } from "#gen/plugin";
import type { ToolRegistry } from "../../tools/registry.js";
import { type CompiledTools, compileTools, type Tool, type ToolProvider } from "../../tools/tool.js";
import type { Launch } from "./launch.js";

const COMMAND_NAME = /^[A-Za-z0-9][\w.:-]{0,63}$/;

/** The tools and commands that one plugin offers at the moment. */
export class Offering {
  commands: readonly Command[] = [];
  readonly #provider: ToolProvider;
  readonly #registry: ToolRegistry;
  /** Kept when it is withdrawn, to know whose a missing tool was. */
  #compiled: CompiledTools = { tools: [], warnings: [] };
  #warnings: readonly string[] = [];
  readonly #sources = new Set<Launch>();

  constructor(provider: ToolProvider, registry: ToolRegistry) {
    this.#provider = provider;
    this.#registry = registry;
  }

  /** A tool that a later registration leaves unchanged stays the same object. */
  get tools(): readonly Tool[] {
    return this.#compiled.tools;
  }

  /** Offers the launch's registration, and each later one, until it is unfollowed. Of replicas, the last to register is heard. */
  async follow(launch: Launch, onPublished: () => void): Promise<void> {
    this.#sources.add(launch);
    const publishLatest = async (): Promise<void> => {
      // One that comes meanwhile is not started beside this one: the loop takes it next.
      launch.onRegistration = undefined;
      let registration: Launch["registration"];
      do {
        registration = launch.registration;
        const options = { previous: this.#compiled.tools, minTrust: launch.plan.minTrust };
        const compiled = await compileTools(this.#provider, registration?.tools ?? [], options);
        if (!this.#sources.has(launch)) return;
        this.#publish(compiled, registration?.commands ?? []);
        onPublished();
      } while (registration !== launch.registration);
      launch.onRegistration = () => void publishLatest();
    };
    await publishLatest();
  }

  /** What it registered stays on offer. */
  unfollow(launch: Launch | undefined): void {
    if (launch) this.#sources.delete(launch);
  }

  withdraw(): void {
    this.#sources.clear();
    this.commands = [];
    this.#warnings = [];
    this.#registry.set(this.#provider, []);
  }

  hasOffered(toolId: string): boolean {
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
