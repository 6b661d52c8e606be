import { execFileSync } from "node:child_process";
import { AdminService } from "#gen/admin";
import { type Client, connect } from "#sdk";
import { Channel } from "#sdk/wire/channel";
import type { Tenon } from "../../scripts/scratch-home.js";

export interface Daemon {
  readonly channel: Channel;
  readonly client: Client;
  readonly pid: number;
  residentMiB(): number;
  stop(): Promise<void>;
}

export function residentMiB(pid: number): number {
  return Number(execFileSync("ps", ["-o", "rss=", "-p", `${pid}`], { encoding: "utf8" })) / 1024;
}

/** Starts the home's daemon with the benchmarks' plugins. */
export async function startDaemon(tenon: Tenon): Promise<Daemon> {
  await tenon("start", "--plugins", "test/bench/plugins");
  const address = (await tenon("address")).trim();
  const channel = new Channel(address);
  const client = connect({ address, token: "" });
  const { pid } = await channel.stub(AdminService).getStatus({});
  return {
    channel,
    client,
    pid,
    residentMiB: () => residentMiB(pid),
    async stop() {
      channel.close();
      client.close();
      await tenon("stop");
    },
  };
}
