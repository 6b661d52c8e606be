import { once } from "node:events";
import { readdirSync } from "node:fs";
import { connect as connectHttp2 } from "node:http2";
import { connect } from "node:net";
import { join } from "node:path";
import type { DescMethod } from "@bufbuild/protobuf";
import { encode } from "../../support/bare-client.js";
import { ROOT } from "../../support/broker.js";

/** Every RPC in proto/. */
export async function allMethods(): Promise<DescMethod[]> {
  const files = readdirSync(join(ROOT, "proto/tenon/v1")).filter((name) => name.endsWith(".proto"));
  const modules = await Promise.all(
    files.map((name) => import(join(ROOT, "sdk-ts/dist/gen/tenon/v1", name.replace(".proto", "_pb.js")))),
  );
  return modules.flatMap(Object.values).flatMap((value) => (value.kind === "service" ? value.methods : []));
}

/** A connection over plain HTTP/2, which sends any bytes and reads only when asked to. */
export class Wire {
  readonly #socket;
  readonly #session;
  readonly #headers;

  constructor(address: string, headers = {}) {
    this.#socket = connect(address.replace("unix://", ""));
    const options = { createConnection: () => this.#socket, maxSessionMemory: 1000 };
    this.#session = connectHttp2("http://localhost", options).on("error", () => {});
    this.#headers = headers;
  }

  /** Sends the messages, or bytes in their place, and half-closes. With `holdBack`, the last bytes wait for `finish`. */
  open(method: DescMethod, messages: object[], { holdBack = 0, headers: more = {} } = {}) {
    const stream = this.#session.request({
      ":method": "POST",
      ":path": `/${method.parent.typeName}/${method.name}`,
      "content-type": "application/grpc",
      te: "trailers",
      ...this.#headers,
      ...more,
    });
    const frames = messages.flatMap((message) => {
      const bytes = message instanceof Uint8Array ? message : encode(method.input, message);
      const prefix = Buffer.alloc(5);
      prefix[0] = more["grpc-encoding"] ? 1 : 0;
      prefix.writeUInt32BE(bytes.length, 1);
      return [prefix, bytes];
    });
    const headers = {};
    for (const event of ["response", "trailers"]) stream.on(event, (sent) => Object.assign(headers, sent));
    const all = Buffer.concat(frames);
    let isSent = false;
    stream.on("error", () => {});
    if (holdBack === 0) stream.end(all);
    else
      stream.write(all.subarray(0, -holdBack), () => {
        isSent = true;
      });
    const closed = new Promise((resolve) => stream.once("close", resolve));
    return {
      /** Settles at the first answer or the refusal, and reads nothing. */
      answered: () => (headers[":status"] ? undefined : Promise.race([once(stream, "response"), closed])),
      /** Whether the daemon has taken all but what is held back. */
      isSent: () => isSent,
      finish: () => stream.end(all.subarray(-holdBack)),
      cancel: () => stream.close(8),
      /** Reads to the end. An RPC that was cancelled has no code. */
      async outcome() {
        stream.resume();
        await closed;
        return { code: Number(headers["grpc-status"]), message: decodeURI(headers["grpc-message"] ?? "") };
      },
    };
  }

  close() {
    this.#socket.destroy();
  }
}
