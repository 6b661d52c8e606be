import { once } from "node:events";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import { BinaryReader, WireType } from "@bufbuild/protobuf/wire";

/** The values of one length-delimited field of a protobuf message. */
function field(message: Uint8Array, number: number) {
  const values: Buffer[] = [];
  for (const reader = new BinaryReader(message); reader.pos < reader.len; ) {
    const [found, type] = reader.tag();
    if (found === number && type === WireType.LengthDelimited) values.push(Buffer.from(reader.bytes()));
    else reader.skip(type);
  }
  return values;
}

/** By the field numbers of OTLP's trace.proto. Only attributes that are text are read. */
function spansOf(request: Uint8Array) {
  const spans = field(request, 1).flatMap((resource) =>
    field(resource, 2).flatMap((scope) => field(scope, 2)),
  );
  return spans.map((span) => ({
    traceId: field(span, 1)[0].toString("hex"),
    spanId: field(span, 2)[0].toString("hex"),
    parentId: field(span, 4)[0]?.toString("hex"),
    name: field(span, 5)[0].toString(),
    attributes: Object.fromEntries(
      field(span, 9).map((pair) => [`${field(pair, 1)}`, `${field(field(pair, 2)[0], 1)}`]),
    ),
  }));
}

/** An OTLP/HTTP collector on loopback. With `fault`, it is one that is out of order. */
export async function startCollector(fault?: "hang" | "refuse") {
  const requests = [];
  const server = createServer(async (request, response) => {
    requests.push({ url: request.url, headers: request.headers, body: await buffer(request) });
    if (fault !== "hang") response.writeHead(fault ? 400 : 200).end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${server.address().port}`,
    requests,
    spans: () => requests.flatMap(({ body }) => spansOf(body)),
    close: () => server.close().closeAllConnections(),
  };
}
