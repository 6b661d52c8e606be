import type { Server } from "@grpc/grpc-js";
import { ToolService } from "#gen/tools";
import { asBuffer } from "#sdk/wire/codec";
import { toolIdAt } from "../../base/typed/names.js";
import type { Received, RpcDeps } from "../rpc.js";
import type { RpcContext } from "../service.js";
import type { Turns } from "../turns.js";
import { callTyped, type TypedDeps, type TypedRequest } from "../typed/call.js";
import { grpcHandler } from "./handler.js";

const CALL_TOOL_PATH = `/${ToolService.typeName}/${ToolService.method.callTool.name}`;

/**
 * Serves every method of the package tenon.tools as a CallTool with another encoding. A path tells its tool's
 * id, so nothing is kept for each tool. grpc-js has no handler for unknown paths, so this stands in for the
 * lookup in its private map. Registering each tool would be public, but would tell a caller with no token which
 * tools there are. test/api/grpc/internals.test.ts holds the library to this.
 */
export function addTypedMethods(server: Server, deps: RpcDeps & TypedDeps & { readonly turns: Turns }): void {
  const func = grpcHandler(
    ToolService.method.callTool,
    (request: TypedRequest, context: RpcContext) => callTyped(request, context, deps),
    deps,
    (bytes) => asBuffer(bytes as Uint8Array),
  );
  const typedHandler = (tool: string): object => ({
    func,
    path: CALL_TOOL_PATH,
    type: "unary",
    serialize: (bytes: Buffer) => bytes,
    deserialize: (bytes: Buffer): Received => ({
      message: { tool, bytes } satisfies TypedRequest,
      bytes: bytes.length,
    }),
  });
  const handlers: Map<string, object> = Reflect.get(server, "handlers");
  const registered = handlers.get.bind(handlers);
  handlers.get = (path) => {
    const handler = registered(path);
    const tool = !handler && toolIdAt(path);
    return tool ? typedHandler(tool) : handler;
  };
}
