import type { DescService } from "@bufbuild/protobuf";
import { Code, TenonError } from "../errors.js";
import type { BinaryValue } from "../gen/tenon/v1/tools_pb.js";
import { stringify } from "../json.js";
import type { RpcOptions, Stub } from "../wire/channel.js";
import type { Connection } from "./connection.js";

export interface StackOptions {
  /** By default, the stack of the call being handled, else the active one. */
  stackId?: string;
}

/** Giving up a wait does not cancel what was waited for. */
export interface WaitOptions {
  timeoutMs?: number;
  signal?: AbortSignal;
}

/** A connection as one call uses it. */
export class Scope {
  readonly #connection: Connection;
  readonly #callId: string;

  constructor(connection: Connection, callId: string) {
    this.#connection = connection;
    this.#callId = callId;
  }

  get isClosed(): boolean {
    return this.#connection.channel.isClosed;
  }

  stub<Service extends DescService>(service: Service): Stub<Service> {
    return this.#connection.stub(service);
  }

  rpc({ timeoutMs, signal }: WaitOptions = {}): RpcOptions {
    return { callId: this.#callId, timeoutMs, signal };
  }
}

/** An argument as JSON text, for a field that may be left out. */
export function jsonOf(value: object, binaryValues?: BinaryValue[]): string;
export function jsonOf(value: object | undefined): string | undefined;
export function jsonOf(value: object | undefined, binaryValues?: BinaryValue[]): string | undefined {
  try {
    return value === undefined ? undefined : stringify(value, "input", binaryValues);
  } catch (error) {
    throw TenonError.from(error, Code.InvalidArgument);
  }
}
