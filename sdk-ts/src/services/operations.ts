import { type Operation as OperationMessage, OperationService } from "../gen/tenon/v1/operations_pb.js";
import type { Stub } from "../wire/channel.js";
import { pages } from "./pages.js";
import { type Plain, plain } from "./plain.js";
import { jsonOf, type Scope, type StackOptions, type WaitOptions } from "./scope.js";

export type Operation = Plain<OperationMessage>;

export interface QueueOptions extends StackOptions {
  /** Higher runs first. */
  priority?: number;
  delayMs?: number;
  /** Further attempts after a failure. Bad input is not tried again. */
  retries?: number;
  /** For each attempt. */
  timeoutMs?: number;
  thinkingMode?: string;
}

interface OperationFilter {
  state?: "queued" | "running" | "succeeded" | "failed" | "cancelled";
  kind?: "tool" | "chat" | "import" | "workflow";
  name?: string;
  /** Lists the children of this operation. By default, operations that have no parent. */
  parentId?: string;
  pageSize?: number;
}

/** The durable queue of background work. Only whoever queued an operation and the operator see it. */
export class Operations {
  readonly #scope: Scope;
  readonly #stub: Stub<typeof OperationService>;

  /** @internal */
  constructor(scope: Scope) {
    this.#scope = scope;
    this.#stub = scope.stub(OperationService);
  }

  /** Queues a call of a tool, which a plugin needs the `tools.call` permission for. */
  async queue(tool: string, input: object = {}, options: QueueOptions = {}): Promise<Operation> {
    const request = { ...options, tool, inputJson: jsonOf(input) };
    return plain(await this.#stub.queueOperation(request, this.#scope.rpc()));
  }

  async get(id: string): Promise<Operation> {
    return plain(await this.#stub.getOperation({ id }, this.#scope.rpc()));
  }

  /** Gives the operation once it has ended, however it did: read its `state`. */
  async wait(id: string, options: WaitOptions = {}): Promise<Operation> {
    return plain(await this.#stub.waitOperation({ id }, this.#scope.rpc(options)));
  }

  /** The operation now and after each change, until it has ended. */
  async *watch(id: string, options: WaitOptions = {}): AsyncGenerator<Operation> {
    for await (const operation of this.#stub.watchOperation({ id }, this.#scope.rpc(options)))
      yield plain(operation);
  }

  /** One that has ended stays as it is. */
  async cancel(id: string): Promise<Operation> {
    return plain(await this.#stub.cancelOperation({ id }, this.#scope.rpc()));
  }

  /** Newest first, without inputs and outputs. Pages are fetched as the loop reaches them. */
  async *list(filter: OperationFilter = {}): AsyncGenerator<Operation> {
    const fetchPage = (pageToken: string) =>
      this.#stub.listOperations({ ...filter, pageToken }, this.#scope.rpc());
    for await (const page of pages(fetchPage)) yield* page.operations.map(plain);
  }
}
