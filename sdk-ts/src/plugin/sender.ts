import type { MessageInitShape } from "@bufbuild/protobuf";
import {
  type BrokerBatchSchema,
  PluginBatchSchema,
  type PluginMessageSchema,
} from "../gen/tenon/v1/plugin_pb.js";
import type { Payload } from "../gen/tenon/v1/tools_pb.js";
import { lengthOfPayload } from "../payload.js";
import { Batcher } from "../wire/batcher.js";
import type { ClientStream } from "../wire/channel.js";
import { codecFor, writeEncoded } from "../wire/codec.js";

type AttachStream = ClientStream<typeof PluginBatchSchema, typeof BrokerBatchSchema>;
export type Body = NonNullable<MessageInitShape<typeof PluginMessageSchema>["body"]>;

const batches = codecFor(PluginBatchSchema);

/** The plugin's half of the Attach stream. */
export class Sender {
  readonly #stream: AttachStream;
  readonly #batcher: Batcher<{ id: number; body: Body }>;
  readonly #openRequests: () => number;
  #drained: Promise<void> | undefined;
  #ended = false;

  constructor(stream: AttachStream, openRequests: () => number) {
    this.#openRequests = openRequests;
    this.#stream = stream;
    this.#batcher = new Batcher((messages) => {
      if (this.#ended) return;
      // A busy stream would encode a result after its handler may have changed its bytes.
      if (messages[0]?.body.case === "result") writeEncoded(stream, batches.encode({ messages }));
      else stream.write({ messages });
    });
    stream.once("status", () => {
      this.#ended = true;
    });
  }

  send(id: number, body: Body): void {
    this.#batcher.push(
      { id, body },
      lengthOf(body),
      (body.case === "resultJson" || body.case === "result") && this.#openRequests() === 1,
    );
  }

  /** Resolves when the broker is keeping up with what was sent, or has gone. */
  async ready(): Promise<void> {
    if (this.#ended || !this.#stream.writableNeedDrain) return;
    this.#drained ??= new Promise((resolve) => {
      const wake = (): void => {
        this.#stream.off("drain", wake).off("status", wake);
        this.#drained = undefined;
        resolve();
      };
      this.#stream.on("drain", wake).on("status", wake);
    });
    return this.#drained;
  }
}

function lengthOf(body: Body): number {
  switch (body.case) {
    case "resultJson":
      return body.value.length;
    case "result":
      return lengthOfPayload(body.value as Payload);
    case "commandOutput":
      return (body.value.stdout?.length ?? 0) + (body.value.stderr?.length ?? 0);
    default:
      return JSON.stringify(body).length;
  }
}
