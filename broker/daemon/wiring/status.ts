import { create } from "@bufbuild/protobuf";
import { timestampNow } from "@bufbuild/protobuf/wkt";
import { type GetStatusResponse, GetStatusResponseSchema } from "#gen/admin";
import { PROTOCOL_VERSION, VERSION } from "../../base/version.js";
import { withPlugins } from "../../plugins/status.js";
import { DiskMeter } from "../monitoring/disk-usage.js";
import type { Reloader } from "../reload.js";
import type { Base } from "./base.js";
import type { Data } from "./data.js";
import type { Plugins } from "./plugins.js";
import type { Work } from "./work.js";

/** Where the daemon listens besides its sockets. Empty means nowhere. */
export type Served = Pick<GetStatusResponse, "listenAddress" | "mcpUrl" | "httpUrl">;

const MAX_WARNINGS_OF_A_KIND = 20;

export function statusReader(
  deps: Base & Data & Plugins & Work,
  served: Served,
  reloader: Reloader,
): () => Promise<GetStatusResponse> {
  const { home, limits, store, stacks, models, vectors, secrets, workflows, triggers, host, log, defer } =
    deps;
  const startedAt = timestampNow();
  const diskMeter = new DiskMeter(store, home, log);
  defer(() => diskMeter.stop());
  return async () => {
    const pending = reloader.pending();
    const warnings = [
      await store.warnings(),
      pending.warnings,
      secrets.list().flatMap(({ problem }) => problem || []),
      workflows.problems(),
      await triggers.warnings({ hasListener: served.httpUrl !== "" }),
    ];
    const core = create(GetStatusResponseSchema, {
      coreId: store.coreId,
      version: VERSION,
      protocolVersion: PROTOCOL_VERSION,
      pid: process.pid,
      home: home.root,
      database: store.name,
      warnings: warnings.flatMap((some) => some.slice(0, MAX_WARNINGS_OF_A_KIND)),
      pendingConfig: pending.keys,
      startedAt,
      ...served,
      activeStackId: stacks.active,
      stacks: await stacks.list(),
      models: await models.status(),
      embedding: await vectors.status(),
    });
    const [status, disk] = await Promise.all([withPlugins(core, host, limits), diskMeter.read()]);
    return { ...status, disk };
  };
}
