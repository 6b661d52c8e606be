import { readdirSync } from "node:fs";
import { join } from "node:path";
import {
  createRegistry,
  type DescFile,
  type DescService,
  isMessage,
  type Registry,
} from "@bufbuild/protobuf";
import type { Channel, ChannelOptions, Stub } from "#sdk/wire/channel";
import { importFrom, type Release } from "./releases.js";

const GENERATED = "sdk-ts/dist/gen/tenon/v1";

/** gRPC as a release speaks it: through its own SDK and its own protos, whichever daemon answers. */
export class ReleasedClient {
  readonly #Channel: typeof Channel;
  readonly #protos: Registry;
  readonly #channels = new Map<string, Channel>();

  private constructor(channel: typeof Channel, protos: Registry) {
    this.#Channel = channel;
    this.#protos = protos;
  }

  static async of(release: Release): Promise<ReleasedClient> {
    const wire = await importFrom<{ Channel: typeof Channel }>(release, "sdk-ts/dist/wire/channel.js");
    const names = readdirSync(join(release.root, GENERATED)).filter((name) => name.endsWith("_pb.js"));
    const modules = await Promise.all(
      names.map((name) => importFrom<object>(release, join(GENERATED, name))),
    );
    const files: DescFile[] = modules.flatMap(Object.values).filter((value) => value.kind === "file");
    return new ReleasedClient(wire.Channel, createRegistry(...files));
  }

  /** Today's descriptor gives only the name and the types. What is sent and read follows the release's. */
  stub<Service extends DescService>(
    service: Service,
    address: string,
    caller: ChannelOptions,
  ): Stub<Service> {
    const released = this.#protos.getService(service.typeName);
    if (!released) throw new Error(`This release has no ${service.typeName}.`);
    const key = JSON.stringify([address, caller]);
    const channel = this.#channels.get(key) ?? new this.#Channel(address, caller);
    this.#channels.set(key, channel);
    return channel.stub(released as Service);
  }

  /**
   * Answers as plain data, with each field that the release knows and no other. An absent field is null,
   * so that a comparison notices when one appears.
   */
  plain(value: unknown): unknown {
    if (Array.isArray(value)) return value.map((item) => this.plain(item));
    if (typeof value !== "object" || value === null || value instanceof Uint8Array) return value ?? null;
    const fields = isMessage(value) ? this.#protos.getMessage(value.$typeName)?.members : undefined;
    const keys = fields?.map((field) => field.localName) ?? Object.keys(value);
    return Object.fromEntries(keys.map((key) => [key, this.plain(Reflect.get(value, key))]));
  }

  disconnect(): void {
    for (const channel of this.#channels.values()) channel.close();
    this.#channels.clear();
  }
}
