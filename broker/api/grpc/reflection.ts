import { EventEmitter } from "node:events";
import { toBinary } from "@bufbuild/protobuf";
import { FileDescriptorProtoSchema, file_google_protobuf_struct } from "@bufbuild/protobuf/wkt";
import type { Metadata, ServerDuplexStream } from "@grpc/grpc-js";
import { asBrokerError } from "../../base/errors.js";
import type { Lease, MemoryBudget } from "../../base/memory-budget.js";
import { methodNameOf, namespaceDefining, TOOLS_PACKAGE } from "../../base/typed/names.js";
import type { TaskOwner } from "../../base/workers/pool.js";
import { newCaller } from "../../policy/access/caller.js";
import { schemasOf, type Tool } from "../../tools/tool.js";
import type { Identity } from "../open-requests.js";
import type { Turns } from "../turns.js";
import type { TypedDeps } from "../typed/call.js";
import { DESCRIBE_TOOLS } from "../typed/tasks.js";
import type { Authenticate } from "./authentication.js";

export interface ReflectionDeps extends TypedDeps {
  readonly authenticate: Authenticate;
  readonly budget: MemoryBudget;
  readonly turns: Turns;
}

/** The parts of the protocol's messages that matter here, as @grpc/proto-loader spells them. */
interface Request {
  readonly host?: string;
  readonly fileByFilename?: string;
  readonly fileContainingSymbol?: string;
}

interface Response {
  listServicesResponse?: { service: { name: string }[] };
  fileDescriptorResponse?: { fileDescriptorProto: Uint8Array[] };
  errorResponse?: { errorCode: number; errorMessage: string };
}

type Stream = ServerDuplexStream<Request, Response>;
/** The library's handler, which knows the services that never change. */
type StaticHandler = (stream: EventEmitter) => void;

const FILE_NAME = /^tenon\/tools\/(\w+)\.proto$/;
const NO_ONE = "anonymous";

/** Adds the typed methods that the caller may call now to the answers of the library's reflection. */
export async function serveReflection(
  stream: Stream,
  library: StaticHandler,
  deps: ReflectionDeps,
): Promise<void> {
  const identity = await identityOf(stream.metadata, deps);
  const owner = identity?.principal.id ?? NO_ONE;
  const unread = deps.budget.lease(owner);
  const tools = (): Tool[] =>
    identity && !identity.revoked?.aborted ? deps.dispatcher.toolsFor(newCaller(identity.principal)) : [];
  const left = new AbortController();
  stream.once("cancelled", () => {
    left.abort();
    unread.release();
  });
  try {
    for await (const request of stream.iterator({ destroyOnReturn: false })) {
      await deps.turns.wait(owner);
      const file = await typedFile(request, tools, { ...deps, owner, unread, signal: left.signal });
      const response = file
        ? { validHost: request.host, originalRequest: request, ...file }
        : await ask(library, request);
      if (response.listServicesResponse) response.listServicesResponse.service.push(...serviceNames(tools()));
      await new Promise((sent) => stream.write(response, sent));
      unread.resize(0);
    }
    stream.end();
  } catch (error) {
    if (!stream.cancelled) stream.emit("error", error);
  } finally {
    unread.release();
  }
}

/** On a Unix socket reflection needs no token, and without a good one it shows no tools. */
async function identityOf(
  metadata: Metadata,
  { authenticate }: ReflectionDeps,
): Promise<Identity | undefined> {
  try {
    return await authenticate(metadata);
  } catch {
    return undefined;
  }
}

/** Undefined unless the request is for the service of tools that the caller may call. */
async function typedFile(
  { fileByFilename = "", fileContainingSymbol = "" }: Request,
  toolsOfCaller: () => Tool[],
  { workers, owner, signal, unread }: TypedDeps & TaskOwner & { unread: Lease },
): Promise<Response | undefined> {
  const symbol = fileContainingSymbol.startsWith(`${TOOLS_PACKAGE}.`)
    ? fileContainingSymbol.slice(TOOLS_PACKAGE.length + 1)
    : FILE_NAME.exec(fileByFilename)?.[1];
  const namespace = symbol && namespaceDefining(symbol);
  const tools = (namespace ? toolsOfCaller() : [])
    .filter(({ definition }) => definition.namespace === namespace)
    .map(schemasOf);
  if (!tools[0]) return undefined;
  try {
    const fileName = `tenon/tools/${methodNameOf(tools[0].id).service}.proto`;
    const file = await workers.run(DESCRIBE_TOOLS, { fileName, tools }, { owner, signal });
    unread.addOrRefuse(file.length);
    const struct = toBinary(FileDescriptorProtoSchema, file_google_protobuf_struct.proto);
    return { fileDescriptorResponse: { fileDescriptorProto: [file, struct] } };
  } catch (thrown) {
    const { code, message } = asBrokerError(thrown);
    return { errorResponse: { errorCode: code, errorMessage: message } };
  }
}

function serviceNames(tools: readonly Tool[]): { name: string }[] {
  const oneIdEach = new Map(tools.map(({ id, definition }) => [definition.namespace, id]));
  return Array.from(oneIdEach.values(), (id) => ({ name: `${TOOLS_PACKAGE}.${methodNameOf(id).service}` }));
}

/** The library takes only a stream, so it is given one that holds this request alone. */
function ask(library: StaticHandler, request: Request): Promise<Response> {
  return new Promise((write) => {
    const stream = Object.assign(new EventEmitter(), { write });
    library(stream);
    stream.emit("data", request);
  });
}
