import { once } from "node:events";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { createFileRegistry, fromBinary } from "@bufbuild/protobuf";
import { FileDescriptorProtoSchema } from "@bufbuild/protobuf/wkt";
import { credentials, loadPackageDefinition, Metadata } from "@grpc/grpc-js";
import { loadSync } from "@grpc/proto-loader";

const LIBRARY = dirname(createRequire(import.meta.url).resolve("@grpc/reflection"));

/** One request of gRPC reflection. */
export async function reflect(address: string, request: object, { token = "", version = "v1" } = {}) {
  const definition = loadSync(join(LIBRARY, `../proto/grpc/reflection/${version}/reflection.proto`));
  const { ServerReflection } = loadPackageDefinition(definition).grpc.reflection[version];
  const client = new ServerReflection(address, credentials.createInsecure(), {
    "grpc.default_authority": "localhost",
    "grpc.max_receive_message_length": -1,
  });
  const metadata = new Metadata();
  if (token) metadata.set("authorization", `Bearer ${token}`);
  const stream = client.serverReflectionInfo(metadata).end(request);
  try {
    const [[response]] = await Promise.all([once(stream, "data"), once(stream, "end")]);
    return response;
  } finally {
    client.close();
  }
}

export async function typedServices(address: string, options = {}) {
  const { listServicesResponse } = await reflect(address, { listServices: "*" }, options);
  return listServicesResponse.service
    .map(({ name }) => name)
    .filter((name) => name.startsWith("tenon.tools."));
}

/** The descriptor of a service, as reflection gives it, or undefined. */
export async function reflectedService(address: string, name: string, options = {}) {
  const fileContainingSymbol = `tenon.tools.${name}`;
  const { fileDescriptorResponse } = await reflect(address, { fileContainingSymbol }, options);
  if (!fileDescriptorResponse) return undefined;
  const [own, struct] = fileDescriptorResponse.fileDescriptorProto.map((bytes) =>
    fromBinary(FileDescriptorProtoSchema, bytes),
  );
  return createFileRegistry(own, () => struct).getService(fileContainingSymbol);
}
