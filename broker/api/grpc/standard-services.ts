import { createRequire } from "node:module";
import { type DescFile, toBinary } from "@bufbuild/protobuf";
import { FileDescriptorProtoSchema } from "@bufbuild/protobuf/wkt";
import type { MethodDefinition, Server, UntypedHandleCall } from "@grpc/grpc-js";
import type { AnyDefinition } from "@grpc/proto-loader";
import type { HealthImplementation } from "grpc-health-check";
import type { Implementation } from "../service.js";

const require = createRequire(import.meta.url);

const METHOD_TYPES = {
  "/grpc.health.v1.Health/Check": "unary",
  "/grpc.health.v1.Health/List": "unary",
  "/grpc.health.v1.Health/Watch": "serverStream",
  "/grpc.reflection.v1.ServerReflection/ServerReflectionInfo": "bidi",
  "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo": "bidi",
};

interface Method extends MethodDefinition<unknown, unknown> {
  handle(...args: unknown[]): void;
}

/**
 * Serves gRPC health and reflection, and gives the function that sets what health checks are told. Their
 * libraries are loaded by the first request for either, since they would take a fifth of the daemon's start.
 */
export function addStandardServices(
  server: Server,
  services: readonly Implementation[],
): (serving: boolean) => void {
  const methods = new Map<string, Method>();
  let health: HealthImplementation | undefined;
  let isServing = false;
  const setServing = (serving: boolean): void => {
    isServing = serving;
    for (const name of ["", ...services.map(({ service }) => service.typeName)])
      health?.setStatus(name, serving ? "SERVING" : "NOT_SERVING");
  };
  const methodAt = (path: string): Method => {
    if (!health) {
      health = load(services, methods);
      setServing(isServing);
    }
    const method = methods.get(path);
    if (!method) throw new Error(`The library has no method ${path}`);
    return method;
  };
  for (const [path, type] of Object.entries(METHOD_TYPES)) {
    server.register(
      path,
      (...args: unknown[]) => methodAt(path).handle(...args),
      (response) => methodAt(path).responseSerialize(response),
      (bytes) => methodAt(path).requestDeserialize(bytes),
      type,
    );
  }
  return setServing;
}

/** Has the libraries add their methods to `methods`, by path. */
function load(services: readonly Implementation[], methods: Map<string, Method>): HealthImplementation {
  const { loadSync }: typeof import("@grpc/proto-loader") = require("@grpc/proto-loader");
  const { ReflectionService }: typeof import("@grpc/reflection") = require("@grpc/reflection");
  const healthCheck: typeof import("grpc-health-check") = require("grpc-health-check");
  const collector: Pick<Server, "addService"> = {
    addService(definition, handlers) {
      for (const [name, method] of Object.entries(definition)) {
        const handle: UntypedHandleCall | undefined = handlers[name] ?? handlers[method.originalName ?? name];
        methods.set(method.path, { ...method, handle: handle as Method["handle"] });
      }
    },
  };
  const health = new healthCheck.HealthImplementation();
  health.addToServer(collector);
  const fileDescriptorProtos = [...withImports(services.map(({ service }) => service.file))].map((file) =>
    Buffer.from(
      toBinary(FileDescriptorProtoSchema, {
        ...file.proto,
        dependency: file.dependencies.map(({ proto }) => proto.name),
      }),
    ),
  );
  // Reflection reads only the descriptors of a definition.
  const tenon = { fileDescriptorProtos } as AnyDefinition;
  new ReflectionService({ ...loadSync(healthCheck.protoPath), tenon }).addToServer(collector);
  return health;
}

function withImports(files: readonly DescFile[]): Set<DescFile> {
  const all = new Set(files);
  for (const file of all) for (const dependency of file.dependencies) all.add(dependency);
  return all;
}
