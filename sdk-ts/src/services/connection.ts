import type { DescService } from "@bufbuild/protobuf";
import { MemoryService } from "../gen/tenon/v1/memory_pb.js";
import { ToolService } from "../gen/tenon/v1/tools_pb.js";
import { TrustService } from "../gen/tenon/v1/trust_pb.js";
import { Channel, type ChannelOptions, type Stub } from "../wire/channel.js";
import { MemoryWriter, type WarningListener } from "./memory-writer.js";
import { Pipeline } from "./pipeline.js";

/** The broker's services on one channel. A client has one, and all of a plugin's contexts share one. */
export class Connection {
  readonly channel: Channel;
  readonly memory: Stub<typeof MemoryService>;
  readonly trust: Stub<typeof TrustService>;
  readonly tools: Stub<typeof ToolService>;
  readonly pipeline: Pipeline;
  readonly memoryWriter: MemoryWriter;
  readonly #stubs = new Map<DescService, unknown>();

  constructor(address: string, options: ChannelOptions, warn?: WarningListener) {
    this.channel = new Channel(address, options);
    this.memory = this.stub(MemoryService);
    this.trust = this.stub(TrustService);
    this.tools = this.stub(ToolService);
    this.pipeline = new Pipeline(this.channel);
    this.memoryWriter = new MemoryWriter(this.memory, warn);
  }

  stub<Service extends DescService>(service: Service): Stub<Service> {
    if (!this.#stubs.has(service)) this.#stubs.set(service, this.channel.stub(service));
    return this.#stubs.get(service) as Stub<Service>;
  }

  close(): void {
    this.channel.close();
  }
}
