import type { Operation } from "#gen/operations";
import { TenonError } from "#sdk/errors";
import type { Limits } from "../../base/config/limits.js";
import { cancelled } from "../../base/errors.js";
import type { Caller } from "../../policy/access/caller.js";
import type { Principal } from "../../policy/access/principal.js";
import { toColumn } from "../../store/rows.js";
import type { Dispatcher } from "../../tools/dispatcher.js";
import { checkInput } from "../../tools/payload.js";
import type { ToolRegistry } from "../../tools/registry.js";
import { Backlog, newRow } from "./admission.js";
import { operationBehind } from "./attempt.js";
import { History } from "./history.js";
import type { OperationKind, QueueRequest, QueueToolRequest } from "./kind.js";
import { LocalQueue } from "./local-queue.js";
import { kindRoute } from "./queue.js";
import {
  countUnfinished,
  type ListRequest,
  listOperations,
  type OperationCount,
  type OperationPage,
  readOperation,
} from "./reads.js";
import { hasEnded, type Row, toOperation } from "./row.js";
import { Runner, type RunnerParts } from "./runner.js";
import type { KnownTool } from "./shared/peers.js";
import type { Sharing, SharingParts } from "./shared/sharing.js";
import { toolKind } from "./tool-kind.js";
import { recover, stillQueued } from "./transitions.js";
import { Waits } from "./waits.js";
import { Watchers } from "./watchers.js";
import { insertOperations, insertWithin, readParts, readQueuedWith, readUnfinished } from "./writes.js";

export type { QueueRequest, RunningOperation } from "./kind.js";
export { hasEnded, operationBehind };

interface OperationsParts extends RunnerParts, SharingParts {
  readonly dispatcher: Dispatcher;
  readonly registry: ToolRegistry;
  readonly limits: Limits;
}

/** The durable queue of background work. */
export class Operations {
  readonly #parts: OperationsParts;
  readonly #runner: Runner;
  /** One of these two is there: a broker that is alone can count in memory. */
  readonly #backlog: Backlog | undefined;
  readonly #sharing: Sharing | undefined;
  readonly #insert: ReturnType<typeof insertWithin>;
  readonly #history: History;
  readonly #waits: Waits;
  readonly #watchers = new Watchers();
  /** What the last broker left unfinished. */
  readonly #leftovers: Row[];
  #closed: Promise<void> | undefined;

  private constructor(parts: OperationsParts, leftovers: Row[], sharing?: Sharing) {
    const { store, limits, log, queue, dispatcher, registry, stacks } = parts;
    this.#parts = parts;
    this.#leftovers = leftovers;
    this.#runner = new Runner(parts);
    this.#backlog = sharing ? undefined : new Backlog(limits);
    this.#sharing = sharing;
    this.#insert = sharing ? insertWithin(limits) : insertOperations;
    sharing?.attach(this.#runner, this.#watchers);
    this.#history = new History(store, limits.maxOperationHistory, log);
    this.#waits = new Waits(queue, registry);
    stacks.beforePurge((id) => this.#runner.cancel("stack", id, `Its stack "${id}" was deleted`));
    for (const row of leftovers) this.#backlog?.add(row);
    queue.listen((operation) => {
      this.#watchers.tell(operation);
      if (!hasEnded(operation) || operation.parentId !== undefined) return;
      this.#backlog?.remove(operation);
      this.#history.trimSoon();
    });
    this.define("tool", toolKind(dispatcher, limits.maxRunningOperations));
  }

  static async open(parts: Omit<OperationsParts, "queue">): Promise<Operations> {
    const { store } = parts;
    if (!store.joinFleet)
      return new Operations({ ...parts, queue: new LocalQueue() }, await store.read(readUnfinished));
    const sharing = await (await import("./shared/sharing.js")).Sharing.join(parts, store.joinFleet);
    return new Operations({ ...parts, queue: sharing.queue, brokerId: sharing.fleet.brokerId }, [], sharing);
  }

  define(kind: string, definition: OperationKind): void {
    this.#runner.define(kind, definition);
    if (!definition.unavailable) this.#sharing?.offerKind(kind);
  }

  runsElsewhere(kind: string): boolean {
    return this.#sharing?.peers.routes.has(kindRoute(kind)) ?? false;
  }

  /** Those that only other brokers have, and the principal may call. Trust is judged where they run. */
  toolsElsewhere({ permissions }: Principal, only?: string): KnownTool[] {
    const { registry } = this.#parts;
    const wanted = (id: string): boolean =>
      id === (only ?? id) && !registry.get(id) && permissions.mayCall(id);
    return this.#sharing?.peers.tools(wanted) ?? [];
  }

  /** Of a plugin that another broker has. */
  permissionsElsewhere(principalId: string): readonly string[] | undefined {
    return this.#sharing?.peers.permissionsOf(principalId);
  }

  /** Takes up what was unfinished at the start. Call it once the kinds are defined and the plugins run. */
  async resume(): Promise<void> {
    await this.#sharing?.start();
    const rows = this.#leftovers.splice(0).sort((a, b) => b.priority - a.priority);
    await Promise.all(
      rows.map((row) => this.#runner.change(row.id, row.state === "running" ? recover : stillQueued)),
    );
  }

  countUnfinished(): Promise<OperationCount[]> {
    return this.#parts.store.read(countUnfinished);
  }

  /** Resolves once the operation is on disk. */
  async queue(caller: Caller, request: QueueRequest): Promise<Operation> {
    const { store, stacks } = this.#parts;
    const kind = this.#runner.kind(request.kind);
    if (!kind) throw new Error(`No kind of operation is called "${request.kind}"`);
    const stackId = stacks.resolve(caller, request.stackId);
    const resumable = request.resumable || kind.resumable;
    const row = newRow({ ...request, resumable }, caller, stackId);
    this.#backlog?.admit(row);
    const write = store.writeBatched(this.#insert, { row, workflowStateJson: request.workflowStateJson });
    const stored = await (stackId ? stacks.explainLoss(stackId, write) : write).catch((error: unknown) => {
      this.#backlog?.remove(row);
      throw error;
    });
    if (stored instanceof TenonError) throw stored;
    if (!stored) throw cancelled(`The operation that ${request.name} is a part of has ended`);
    if (stored === row) await this.#runner.publish(row);
    return this.#present(stored);
  }

  /** Refuses what a call would refuse, unless the key is that of an operation that exists. */
  async queueTool(caller: Caller, request: QueueToolRequest): Promise<Operation> {
    const { store } = this.#parts;
    let definition: { idempotent: boolean; readsWorkflowState: boolean };
    try {
      definition = this.#check(request, caller.principal).definition;
    } catch (error) {
      const key = toColumn(request.key);
      const [existing] = await store.read((db) => readParts(db, request.parentId ?? null, key ? [key] : []));
      if (existing) return this.#present(existing);
      throw error;
    }
    return this.queue(caller, {
      ...request,
      kind: "tool",
      name: request.tool,
      inputJson: request.inputJson || "{}",
      resumable: request.resumable || definition.idempotent,
      workflowStateJson: definition.readsWorkflowState ? request.workflowState?.() : undefined,
    });
  }

  #check(request: QueueToolRequest, principal: Principal): KnownTool {
    const { dispatcher, registry, limits } = this.#parts;
    const [tool] = registry.get(request.tool) ? [] : this.toolsElsewhere(principal, request.tool);
    if (!tool) return dispatcher.check(request, principal);
    checkInput(tool, request.inputJson, limits);
    return tool;
  }

  async get({ principal }: Caller, id: string): Promise<Operation> {
    return this.#present(await this.#parts.store.read((db) => readOperation(db, principal, id)));
  }

  async list({ principal }: Caller, request: ListRequest): Promise<OperationPage> {
    const page = await this.#parts.store.read((db) => listOperations(db, principal, request));
    for (const operation of page.operations)
      operation.progress = this.#runner.progressOf(operation.id) ?? operation.progress;
    return page;
  }

  /** Gives the operation once it has ended, however it did. */
  wait(caller: Caller, id: string, signal: AbortSignal): Promise<Operation> {
    return this.watch(caller, id, signal, () => {});
  }

  /**
   * Like `wait`, and shows the operation as it is now, after each change, and at its end. Changes that
   * come while `show` is busy are merged. Only the first and the last have input and output.
   */
  watch(
    caller: Caller,
    id: string,
    signal: AbortSignal,
    show: (operation: Operation) => void | Promise<void>,
  ): Promise<Operation> {
    return this.#watchers.with(id, signal, async (watcher) => {
      let operation = await this.get(caller, id);
      watcher.known ??= { ...operation, inputJson: "", outputJson: "" };
      if (!hasEnded(operation)) {
        const endWait = this.#waits.begin(caller, operation);
        try {
          for (; !hasEnded(operation); operation = await watcher.next()) await show(operation);
        } finally {
          endWait();
        }
        const ended = operation;
        // Deleting its stack cancels an operation, and then deletes it.
        operation = await this.get(caller, id).catch((error: unknown) =>
          ended.state === "cancelled" ? ended : Promise.reject(error),
        );
      }
      await show(operation);
      return operation;
    });
  }

  /** Also cancels its parts. One that has ended stays as it is. */
  async cancel(caller: Caller, id: string): Promise<Operation> {
    const operation = await this.get(caller, id);
    if (hasEnded(operation)) return operation;
    await this.#runner.cancel("id", id, `${operation.name} was cancelled by ${caller.principal.id}`);
    return this.get(caller, id);
  }

  /** Fails what waits in the queue with a token that has ended. What runs hears from the token itself. */
  async failQueuedWith(tokenId: string): Promise<void> {
    const rows = await this.#parts.store.read((db) => readQueuedWith(db, tokenId));
    await Promise.all(rows.map((row) => this.#runner.publish(row)));
  }

  /** Tells of each change that this broker makes to anyone's operation, without input and output. Gives the function that stops it. */
  onChange(listener: (operation: Operation) => void): () => void {
    return this.#parts.queue.listen(listener);
  }

  /** Starts nothing more, and ends all waits. What is unfinished stays so for the next start. */
  stop(): void {
    this.#sharing?.stop();
    this.#runner.stop();
    this.#history.stop();
    this.#watchers.stop();
  }

  /** Follows `stop`, once the plugins have drained, and records what they finished. */
  close(): Promise<void> {
    this.#closed ??= this.#runner.close().then(() => this.#sharing?.close());
    return this.#closed;
  }

  /** A running attempt's newest progress is in its broker's memory. */
  #present(row: Row): Operation {
    const operation = toOperation(row);
    if (row.state === "running") operation.progress = this.#runner.progressOf(row.id) ?? operation.progress;
    return operation;
  }
}
