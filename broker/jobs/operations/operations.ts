import type { Operation } from "#gen/operations";
import { TenonError } from "#sdk/errors";
import { Task, type Waitable } from "../../base/deadlock.js";
import { cancelled } from "../../base/errors.js";
import type { Caller } from "../../policy/access/caller.js";
import { MAX_QUEUED_READ_ITEMS } from "../../policy/access/read-set.js";
import type { AdmissionRequest } from "../../policy/admission.js";
import type { Trust } from "../../policy/trust/trust.js";
import { operationBehind } from "./attempt.js";
import { Backlog } from "./backlog.js";
import type { KnownTool } from "./fleet/brokers.js";
import type { Membership, MembershipDeps } from "./fleet/membership.js";
import { History } from "./history.js";
import type { OperationKind, QueueRequest, QueueToolRequest } from "./kind.js";
import { type ToolKindDeps, toolKind } from "./kind.js";
import { LocalQueue } from "./local-queue.js";
import { newRow } from "./new-row.js";
import { kindRoute } from "./queue.js";
import {
  countUnfinished,
  type ListRequest,
  listOperations,
  type OperationCount,
  type OperationPage,
  readOperation,
} from "./reads.js";
import { hasEnded, payerOf, queuedAt, type Row, storedCallerOf, toOperation } from "./row.js";
import { Runner, type RunnerDeps } from "./runner.js";
import { wake } from "./transitions.js";
import { Watchers } from "./watchers.js";
import { insertOperations, insertWithin, readChildren, readQueuedWith, readUnfinished } from "./writes.js";

export type { QueueRequest, RunningOperation } from "./kind.js";
export { hasEnded, operationBehind };

interface OperationsDeps extends Omit<RunnerDeps, "watchers">, MembershipDeps, ToolKindDeps {
  readonly trust: Trust;
}

/** The durable queue of background work. */
export class Operations {
  readonly #deps: OperationsDeps;
  readonly #runner: Runner;
  /** A broker that is alone counts its backlog in memory. One of a fleet has a membership instead, and counts in the table. */
  readonly #backlog: Backlog | undefined;
  readonly #membership: Membership | undefined;
  readonly #insert: ReturnType<typeof insertWithin>;
  readonly #history: History;
  readonly #watchers = new Watchers();
  /** What the last broker left unfinished. */
  readonly #unfinished: Row[];
  #closed: Promise<void> | undefined;

  private constructor(deps: OperationsDeps, unfinished: Row[], membership?: Membership) {
    const { store, limits, log, queue, stacks } = deps;
    this.#deps = deps;
    this.#unfinished = unfinished;
    this.#runner = new Runner({ ...deps, watchers: this.#watchers });
    this.#backlog = membership ? undefined : new Backlog(limits);
    this.#membership = membership;
    this.#insert = membership ? insertWithin(limits) : insertOperations;
    membership?.attach(this.#runner, this.#watchers);
    this.#history = new History(store, limits, log);
    stacks.beforePurge((id) => this.#runner.cancel("stack", id, `Its stack "${id}" was deleted`));
    for (const row of unfinished) this.#backlog?.add(row);
    queue.listen((operation) => {
      this.#watchers.tell(operation);
      if (!hasEnded(operation) || operation.parentId !== undefined) return;
      this.#backlog?.remove(operation);
      this.#history.add(operation.id);
    });
    this.define("tool", toolKind(deps));
  }

  static async open(deps: Omit<OperationsDeps, "queue">): Promise<Operations> {
    const { store } = deps;
    if (!store.joinFleet)
      return new Operations({ ...deps, queue: new LocalQueue() }, await store.read(readUnfinished));
    const membership = await (await import("./fleet/membership.js")).Membership.join(deps, store.joinFleet);
    return new Operations(
      {
        ...deps,
        queue: membership.queue,
        brokerId: membership.fleet.brokerId,
        untilTakenOver: (signal) => membership.untilTakenOver(signal),
      },
      [],
      membership,
    );
  }

  define(kind: string, definition: OperationKind): void {
    this.#runner.define(kind, definition);
    this.offer(kind, !definition.unavailable);
  }

  /** Tells the other brokers whether this one can run that kind. */
  offer(kind: string, isAvailable: boolean): void {
    this.#membership?.offerKind(kind, isAvailable);
  }

  runsElsewhere(kind: string): boolean {
    return this.#membership?.brokers.routes.has(kindRoute(kind)) ?? false;
  }

  /** The tools that only other brokers have, and the caller may call. Trust is judged where they run. */
  toolsElsewhere({ principal: { permissions } }: Caller, only?: string): KnownTool[] {
    const { registry } = this.#deps;
    const wanted = (id: string): boolean =>
      id === (only ?? id) && !registry.get(id) && permissions.mayCall(id);
    return this.#membership?.brokers.tools(wanted) ?? [];
  }

  /** The permissions of a plugin that another broker has. */
  permissionsElsewhere(principalId: string): readonly string[] | undefined {
    return this.#membership?.brokers.permissionsOf(principalId);
  }

  /** Takes up what was unfinished at the start. Call it once the kinds are defined and the plugins run. */
  async resume(): Promise<void> {
    await this.#membership?.start();
    const rows = this.#unfinished.splice(0).sort((a, b) => b.priority - a.priority);
    await this.#runner.recoverFromCrash(
      rows.filter(({ state }) => state === "running"),
      rows.filter(({ state }) => state === "queued"),
    );
  }

  countUnfinished(): Promise<OperationCount[]> {
    return this.#deps.store.read(countUnfinished);
  }

  /** Resolves once the operation is on disk. */
  async queue(caller: Caller, request: QueueRequest): Promise<Operation> {
    const { store, stacks, trust } = this.#deps;
    const kind = this.#runner.kind(request.kind);
    if (!kind) throw new Error(`No kind of operation is called "${request.kind}"`);
    const stackId = stacks.resolve(caller, request.stackId);
    const resumable = request.resumable || kind.resumable;
    // A child is given only what its parent passes on, and not what its owner has read since.
    const reads =
      request.parentId === undefined
        ? await trust.reads.givenTo(caller, MAX_QUEUED_READ_ITEMS)
        : caller.reads?.snapshot(MAX_QUEUED_READ_ITEMS);
    const parentRow = this.#runner.attempts.get(request.parentId ?? "")?.row;
    const row = newRow({ ...request, resumable }, caller, {
      stackId,
      reads,
      parentQueuedAt: parentRow && queuedAt(parentRow),
    });
    this.#backlog?.reserve(row);
    const write = store.writeBatched(
      this.#insert,
      { row, workflowStateJson: request.workflowStateJson, claim: request.claim },
      { owner: payerOf(row), bytes: row.input_bytes },
    );
    const stored = await (stackId ? stacks.explainLoss(stackId, write) : write).catch((error: unknown) => {
      this.#backlog?.remove(row);
      throw error;
    });
    if (stored !== row) this.#backlog?.remove(row);
    if (stored instanceof TenonError) throw stored;
    if (!stored) throw cancelled(`The parent operation of ${request.name} has ended`);
    if (stored === row) await this.#runner.publish(row);
    return this.#present(stored);
  }

  /** Throws what a direct call would be refused with. */
  admitTool(caller: Caller, request: QueueToolRequest, rate: AdmissionRequest["rate"]): Promise<void> {
    const [remote] = this.toolsElsewhere(caller, request.tool);
    const isComplete = !request.secrets?.slots.length;
    return this.#deps.dispatcher.admitForLater(request, caller, { rate, remote, isComplete });
  }

  /** Each attempt is admitted when it starts. Ask `admitTool` first, to refuse at once what would fail then. */
  async queueTool(caller: Caller, request: QueueToolRequest): Promise<Operation> {
    const tool = this.#deps.registry.get(request.tool) ?? this.toolsElsewhere(caller, request.tool)[0];
    // A tool that is away just now may turn out to read the state.
    const readsState = tool?.definition.readsWorkflowState ?? true;
    return this.queue(caller, {
      ...request,
      kind: "tool",
      name: request.tool,
      inputJson: request.inputJson || "{}",
      workflowStateJson: readsState ? await request.workflowState?.() : undefined,
    });
  }

  async child(parentId: string, key: string): Promise<Pick<Row, "id" | "input_bytes"> | undefined> {
    const [child] = await this.#deps.store.read((db) => readChildren(db, parentId, [JSON.stringify(key)]));
    return child && { id: child.id, input_bytes: child.input_bytes };
  }

  /** Frees the slot of a running operation that will only wait from now on. */
  releaseSlot(id: string): void {
    this.#deps.queue.releaseSlot(id);
  }

  async get(caller: Caller, id: string): Promise<Operation> {
    const { store, trust } = this.#deps;
    const row = await store.read((db) => readOperation(db, caller, id), caller);
    if (hasEnded(row)) await trust.reads.note(caller, storedCallerOf(row).reads);
    return this.#present(row);
  }

  async list(caller: Caller, request: ListRequest): Promise<OperationPage> {
    const page = await this.#deps.store.read((db) => listOperations(db, caller, request), caller);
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
        const endWait = this.#beginWait(caller, operation, () => watcher.known?.state === "queued");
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

  /** Also cancels its children. One that has ended stays as it is. */
  async cancel(caller: Caller, id: string): Promise<Operation> {
    const operation = await this.get(caller, id);
    if (hasEnded(operation)) return operation;
    await this.#runner.cancel("id", id, `${operation.name} was cancelled by ${caller.principal.id}`);
    return this.get(caller, id);
  }

  /** Makes an operation due that waits for an approval, which has been decided. */
  async wake(id: string): Promise<void> {
    await this.#runner.change(id, wake);
  }

  /** Fails what waits in the queue with a token that has ended. What runs hears from the token itself. */
  async failQueuedWith(tokenId: string): Promise<void> {
    const rows = await this.#deps.store.read((db) => readQueuedWith(db, tokenId));
    await Promise.all(rows.map((row) => this.#runner.publish(row)));
  }

  /** Tells of each change that this broker makes to anyone's operation, without input and output. Gives the function that stops it. */
  onChange(listener: (operation: Operation) => void): () => void {
    return this.#deps.queue.listen(listener);
  }

  /** Starts nothing more, and ends all waits. What is unfinished stays so for the next start. */
  stop(): void {
    this.#membership?.stop();
    this.#runner.stop();
    this.#history.stop();
    this.#watchers.stop();
  }

  /** Follows `stop`, once the plugins have drained, and records what they finished. */
  close(): Promise<void> {
    this.#closed ??= this.#runner.close().then(() => this.#membership?.close());
    return this.#closed;
  }

  /** Throws if the wait could never end. Gives the function that ends it. */
  #beginWait(caller: Caller, { id, kind, name }: Operation, isQueued: () => boolean): () => void {
    const { queue, registry } = this.#deps;
    const target = new Task();
    // An operation waits for a slot of its tool's plugin until it begins, and then for what its attempt waits for.
    target.awaited = (): Waitable[] => {
      const attempt = this.#runner.attempts.get(id);
      if (attempt?.hasBegun) return [attempt];
      const slots = kind === "tool" && (attempt || isQueued()) && registry.get(name)?.provider.slots;
      return slots ? [slots] : [];
    };
    caller.parent?.beginWait(target, name);
    const waiterId = operationBehind(caller);
    const takeBack = waiterId === undefined ? undefined : queue.lend(waiterId, id);
    return () => {
      caller.parent?.endWait(target);
      takeBack?.();
    };
  }

  /** A running attempt's newest progress is in its broker's memory. */
  #present(row: Row): Operation {
    const operation = toOperation(row);
    if (row.state === "running") operation.progress = this.#runner.progressOf(row.id) ?? operation.progress;
    return operation;
  }
}
