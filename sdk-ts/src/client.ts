import { currentHomeRoot, operatorAddress, socketsOf } from "./home.js";
import type { JsonObject } from "./json.js";
import { Connection } from "./services/connection.js";
import type { Llm } from "./services/llm.js";
import { Services } from "./services/services.js";
import type {
  CallOptions,
  ListToolsOptions,
  ToolInfo,
  ToolTypes,
  TypedArguments,
  Untyped,
} from "./services/tools.js";
import type { TlsFiles } from "./wire/target.js";

export interface ConnectOptions {
  /** A gRPC target, or `tls://HOST:PORT`. By default TENON_ADDRESS, else the operator's socket of the home folder. */
  address?: string;
  /** By default TENON_TOKEN. The operator's socket needs none. */
  token?: string;
  /** Lowers the operator to `client:<as>`. */
  as?: string;
  tls?: TlsFiles;
}

/** Makes a client. It dials when it is first used, and again whenever the connection was lost. */
export function connect(options: ConnectOptions = {}): Client {
  const address =
    options.address || process.env.TENON_ADDRESS || operatorAddress(socketsOf(currentHomeRoot()));
  const token = options.token ?? process.env.TENON_TOKEN;
  return new Client(new Connection(address, { token, as: options.as, tls: options.tls }));
}

export class Client extends Services {
  readonly #connection: Connection;

  /** @internal */
  constructor(connection: Connection) {
    super(connection, "");
    this.#connection = connection;
  }

  /** Until a model is configured, its members fail and name the config key to set. */
  get llm(): Llm {
    return this.models;
  }

  /** A bigint in the input is written exactly. To read such numbers exactly, use `callJson`. */
  call<Id extends keyof ToolTypes>(tool: Id, ...rest: TypedArguments<Id>): Promise<ToolTypes[Id]["output"]>;
  call<Output = JsonObject, Id extends string = string>(
    tool: Untyped<Id>,
    input?: object,
    options?: CallOptions,
  ): Promise<Output>;
  call(tool: string, input?: object, options?: CallOptions): Promise<unknown> {
    return this.tools.call(tool, input, options);
  }

  /** As `call`, except that what the tool gives as bytes is a Uint8Array in the output, and not base64. */
  callBinary<Output = JsonObject>(tool: string, input?: object, options?: CallOptions): Promise<Output> {
    return this.tools.callBinary(tool, input, options);
  }

  /** JSON text in and out, both unchanged. */
  callJson(tool: string, inputJson: string, options?: CallOptions): Promise<string> {
    return this.tools.callJson(tool, inputJson, options);
  }

  /** The tools that this client may use, ordered by id. */
  listTools(options?: ListToolsOptions): Promise<ToolInfo[]> {
    return this.tools.list(options);
  }

  /** The list now and after each change, until the signal aborts or the loop is left. */
  watchTools(options?: ListToolsOptions): AsyncGenerator<ToolInfo[]> {
    return this.tools.watch(options);
  }

  /** Cancels whatever is open. A client that is merely idle does not keep the process alive. */
  close(): void {
    this.#connection.close();
  }
}
