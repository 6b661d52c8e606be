import { once } from "node:events";
import { connect as connectHttp2 } from "node:http2";
import { connect } from "node:net";
import { create, toBinary } from "@bufbuild/protobuf";

export const encode = (schema, message) => toBinary(schema, create(schema, message));

/** One ToolService RPC over plain HTTP/2, to send any bytes, see trailers as sent, and vanish without a word. */
export function bareRpc(address: string, method: string, bytes: Uint8Array, headers = {}) {
  const socket = connect(address.replace("unix://", ""));
  const session = connectHttp2("http://localhost", { createConnection: () => socket }).on("error", () => {});
  const stream = session.request({
    ":method": "POST",
    ":path": `/tenon.v1.ToolService/${method}`,
    "content-type": "application/grpc",
    te: "trailers",
    ...headers,
  });
  const prefix = Buffer.alloc(5);
  prefix.writeUInt32BE(bytes.length, 1);
  stream.on("error", () => {}).write(Buffer.concat([prefix, bytes]));
  const vanish = () => void socket.destroy();
  return {
    stream,
    vanish,
    /** Half-closes, and gives the body and the headers that end the RPC. */
    async finish() {
      const trailers = {};
      const chunks = [];
      for (const event of ["response", "trailers"]) stream.on(event, (sent) => Object.assign(trailers, sent));
      await once(stream.on("data", (chunk) => chunks.push(chunk)).end(), "close");
      vanish();
      return { trailers, body: Buffer.concat(chunks).toString() };
    },
  };
}
