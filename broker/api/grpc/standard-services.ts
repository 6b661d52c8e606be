import { createRequire } from "node:module";
import { type DescFile, fromBinary, toBinary } from "@bufbuild/protobuf";
import {
  type FileDescriptorProto,
  FileDescriptorProtoSchema,
  file_google_protobuf_struct,
} from "@bufbuild/protobuf/wkt";
import type { MethodDefinition, Server, ServerDuplexStream, UntypedHandleCall } from "@grpc/grpc-js";
import type { AnyDefinition, MessageTypeDefinition, PackageDefinition } from "@grpc/proto-loader";
import type { HealthImplementation } from "grpc-health-check";
import type { Implementation } from "../service.js";
import { type ReflectionDeps, serveReflection } from "./reflection.js";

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
  deps: ReflectionDeps,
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
      type === "bidi"
        ? (stream: ServerDuplexStream<object, object>) =>
            void serveReflection(stream, methodAt(path).handle, deps)
        : (...args: unknown[]) => methodAt(path).handle(...args),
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
  const files = withImports([...services.map(({ service }) => service.file), file_google_protobuf_struct]);
  const protos = [
    ...Array.from(files, (file) => ({
      ...file.proto,
      dependency: file.dependencies.map(({ proto }) => proto.name),
    })),
    ...healthFiles(loadSync(healthCheck.protoPath)),
  ];
  const fileDescriptorProtos = protos.map((proto) => Buffer.from(toBinary(FileDescriptorProtoSchema, proto)));
  // Reflection reads only the descriptors of a definition.
  new ReflectionService({ all: { fileDescriptorProtos } as AnyDefinition }).addToServer(collector);
  return health;
}

/** The loader misnames the entry of a map, for which `grpcurl describe` would give up on every service. */
function healthFiles(definitions: PackageDefinition): FileDescriptorProto[] {
  const { fileDescriptorProtos } = definitions["grpc.health.v1.HealthListResponse"] as MessageTypeDefinition<
    object,
    object
  >;
  const files = fileDescriptorProtos.map((bytes) => fromBinary(FileDescriptorProtoSchema, bytes));
  for (const { field, nestedType } of files.flatMap(({ messageType }) => messageType)) {
    for (const entry of nestedType.filter(
      ({ name, options }) => options?.mapEntry && !name.endsWith("Entry"),
    )) {
      for (const map of field.filter(({ typeName }) => typeName === entry.name)) map.typeName += "Entry";
      entry.name += "Entry";
    }
  }
  return files;
}

function withImports(files: readonly DescFile[]): Set<DescFile> {
  const all = new Set(files);
  for (const file of all) for (const dependency of file.dependencies) all.add(dependency);
  return all;
}
