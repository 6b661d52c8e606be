import type { MessageInitShape } from "@bufbuild/protobuf";
import type { MemoryRecordSchema } from "../gen/tenon/v1/memory_pb.js";
import type { RpcOptions } from "../wire/channel.js";
import type { Connection } from "./connection.js";
import { Events } from "./events.js";
import { Graph } from "./graph.js";
import { Imports } from "./imports.js";
import { Llm } from "./llm.js";
import { type LoadOptions, loadMemory, type WorkingMemory } from "./load.js";
import { Mounts } from "./mounts.js";
import { type OccurrenceFilter, periodOf, timestampOf } from "./occurrence.js";
import { Operations } from "./operations.js";
import { allPages, pages } from "./pages.js";
import { type Memory, type MemoryKind, type TrustAssessment, toAssessment, toMemory } from "./records.js";
import { Scope, type StackOptions } from "./scope.js";
import { createSearch, type Search } from "./search.js";
import { ToolCaller } from "./tools.js";
import { Workflows } from "./workflows.js";

interface WriteOptions extends StackOptions {
  tags?: string[];
  /** A free label, such as a project's name, that reads can filter by. */
  context?: string;
  /** The ids of the memories that this one rests on. */
  derivedFrom?: string[];
  /** A conversation or any other series, in the order of writing. */
  thread?: string;
  /** When it happened, if that is not now. */
  occurredAt?: Date;
  /** The ids of the memories that this one corrects. */
  supersedes?: string[];
  /**
   * Hears of what was stored but may not do what was meant, before the write settles. Without it,
   * a plugin logs each warning, and a client passes it to `process.emitWarning`.
   */
  onWarning?: (warning: string) => void;
}

interface ReadOptions extends StackOptions {
  /** Leaves out nothing for lack of trust. Only for the operator. */
  includeDistrusted?: boolean;
}

type GoalStatus = "active" | "paused" | "completed";

/** The id of what was written, or undefined when there is no stack to write to. */
type Written = Promise<string | undefined>;

/** What clients and plugins both ask of the broker. */
export class Services {
  readonly #connection: Connection;
  readonly #callId: string;
  #tools: ToolCaller | undefined;

  /** @internal `callId` is the open call that requests are made for, if any. */
  constructor(connection: Connection, callId: string) {
    this.#connection = connection;
    this.#callId = callId;
  }

  /** A plugin needs the `tools.call` permission for these. */
  get tools(): ToolCaller {
    this.#tools ??= new ToolCaller(this.#connection, this.#callId);
    return this.#tools;
  }

  get graph(): Graph {
    return new Graph(this.#scope);
  }

  /** Call it to search memories; its members search graph nodes and imported chunks too. */
  get search(): Search {
    return createSearch(this.#scope);
  }

  get imports(): Imports {
    return new Imports(this.#scope);
  }

  get operations(): Operations {
    return new Operations(this.#scope);
  }

  get events(): Events {
    return new Events(this.#scope);
  }

  get workflows(): Workflows {
    return new Workflows(this.#scope);
  }

  /** @internal */
  get mounts(): Mounts {
    return new Mounts(this.#scope);
  }

  /** @internal A client always has `llm`, and a plugin only where a model is configured. */
  protected get models(): Llm {
    return new Llm(this.#scope);
  }

  episode(
    objective: string,
    outcome: string,
    options: WriteOptions & { lessons?: string[]; repeat?: string[]; avoid?: string[] } = {},
  ): Written {
    return this.#write({ case: "episode", value: { ...options, objective, outcome } }, options);
  }

  /** `confidence` is from 0 to 1, and 0.8 by default. */
  belief(
    statement: string,
    options: WriteOptions & { beliefType?: string; confidence?: number } = {},
  ): Written {
    return this.#write({ case: "belief", value: { ...options, statement } }, options);
  }

  /** `priority` is from 0 to 100, and 50 by default. */
  value(name: string, statement: string, options: WriteOptions & { priority?: number } = {}): Written {
    return this.#write({ case: "value", value: { ...options, name, statement } }, options);
  }

  goal(
    title: string,
    options: WriteOptions & {
      description?: string;
      goalType?: string;
      priority?: "low" | "medium" | "high";
      status?: GoalStatus;
    } = {},
  ): Written {
    return this.#write({ case: "goal", value: { ...options, title } }, options);
  }

  note(content: string, options: WriteOptions & { noteType?: string } = {}): Written {
    return this.#write({ case: "note", value: { ...options, content } }, options);
  }

  /** There is one for each entity. Writing it again changes only the fields given. */
  relationship(
    otherEntityId: string,
    options: WriteOptions & {
      trustLevel?: number;
      interactionType?: string;
      notes?: string;
      entityType?: string;
    } = {},
  ): Written {
    return this.#write({ case: "relationship", value: { ...options, otherEntityId } }, options);
  }

  raw(content: string, options: WriteOptions = {}): Written {
    return this.#write({ case: "raw", value: { content } }, options);
  }

  /** The most useful memories and the plugins' parts that fit a budget of tokens, as text for a prompt. */
  load(options: LoadOptions = {}): Promise<WorkingMemory> {
    return loadMemory(this.#connection, options, this.#rpc);
  }

  async getMemory(id: string, options: ReadOptions = {}): Promise<Memory | undefined> {
    const { memory } = await this.#connection.memory.getMemory({ ...options, id }, this.#rpc);
    return memory && toMemory(memory);
  }

  /** Newest first. Pages are fetched as the loop reaches them. */
  async *listMemories(
    options: ReadOptions &
      OccurrenceFilter & {
        recordTypes?: MemoryKind[];
        source?: string;
        context?: string;
        tag?: string;
        pageSize?: number;
      } = {},
  ): AsyncGenerator<Memory> {
    const fetchPage = (pageToken: string) =>
      this.#connection.memory.listMemories({ ...options, ...periodOf(options), pageToken }, this.#rpc);
    for await (const page of pages(fetchPage)) yield* page.memories.map(toMemory);
  }

  /** Only the goal's own source and the operator may. Gives the goal, or undefined when there is no stack. */
  async setGoalStatus(
    id: string,
    status: GoalStatus,
    options: StackOptions = {},
  ): Promise<Memory<"goal"> | undefined> {
    const { goal } = await this.#connection.memory.setGoalStatus({ ...options, id, status }, this.#rpc);
    return goal && toMemory<"goal">(goal);
  }

  /** Gives how many were forgotten. Anyone but the operator forgets only what they wrote. */
  async forget(ids: string | string[], options: StackOptions = {}): Promise<number> {
    const request = { ...options, ids: [ids].flat() };
    if (request.ids.length === 0) return 0;
    return (await this.#connection.memory.forgetMemories(request, this.#rpc)).count;
  }

  /** Forgets all that a source, such as "plugin:shelf", wrote in the stack, and gives how many memories that was. */
  async forgetSource(source: string, options: StackOptions = {}): Promise<number> {
    return (await this.#connection.memory.forgetMemories({ ...options, source }, this.#rpc)).count;
  }

  getRelationships(
    options: StackOptions & { entityId?: string; entityType?: string; minTrust?: number } = {},
  ): Promise<Memory<"relationship">[]> {
    return allPages(
      (pageToken) => this.#connection.memory.getRelationships({ ...options, pageToken }, this.#rpc),
      (page) => page.relationships.map(toMemory<"relationship">),
    );
  }

  /** Newest first. */
  getGoals(
    options: StackOptions & { status?: GoalStatus; context?: string } = {},
  ): Promise<Memory<"goal">[]> {
    return allPages(
      (pageToken) => this.#connection.memory.getGoals({ ...options, pageToken }, this.#rpc),
      (page) => page.goals.map(toMemory<"goal">),
    );
  }

  /** `score` is from 0 to 1. The entity's other domains stay as they are. */
  async trustSet(
    entity: string,
    domain: string,
    score: number,
    options: StackOptions & { evidence?: string } = {},
  ): Written {
    return (await this.#connection.trust.setTrust({ ...options, entity, domain, score }, this.#rpc)).id;
  }

  /** One assessment for each domain, or for `domain` alone. */
  async trustGet(
    entity: string,
    options: StackOptions & { domain?: string } = {},
  ): Promise<TrustAssessment[]> {
    const { assessments } = await this.#connection.trust.getTrust({ ...options, entity }, this.#rpc);
    return assessments.map(toAssessment);
  }

  /** Every assessment of the entity, newest first. */
  trustHistory(entity: string, options: ReadOptions & { domain?: string } = {}): Promise<TrustAssessment[]> {
    return allPages(
      (pageToken) => this.#connection.trust.getTrustHistory({ ...options, entity, pageToken }, this.#rpc),
      (page) => page.assessments.map(toAssessment),
    );
  }

  get #scope(): Scope {
    return new Scope(this.#connection, this.#callId);
  }

  get #rpc(): RpcOptions {
    return { callId: this.#callId };
  }

  async #write(kind: MessageInitShape<typeof MemoryRecordSchema>["kind"], options: WriteOptions): Written {
    const { tags, context, derivedFrom, thread, supersedes, stackId, onWarning } = options;
    const occurredAt = timestampOf("occurredAt", options.occurredAt);
    const record = { kind, tags, context, derivedFrom, thread, occurredAt, supersedes };
    return this.#connection.memoryWriter.write(record, { callId: this.#callId, stackId }, onWarning);
  }
}
