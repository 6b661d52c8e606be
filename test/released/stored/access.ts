import { timestampFromMs } from "@bufbuild/protobuf/wkt";
import { expect } from "vitest";
import { AuditKind, AuditService } from "#gen/audit";
import { MemoryService } from "#gen/memory";
import { TokenService } from "#gen/tokens";
import { kind, MAIN, PRIVATE, some } from "./kind.js";
import { note } from "./memory.js";

export const tokens = kind({
  name: "tokens",
  since: "0.1.0",
  async fill({ home }) {
    const service = home.stub(TokenService);
    const create = async (name: string, limits = {}) => ({
      token: (await service.createToken({ name, ...limits })).value,
    });
    const created = {
      expired: await create("expired", { lifetime: { nanos: 1_000_000 } }),
      unlimited: await create("laptop"),
      limited: await create("laptop", {
        permissions: ["memory.read"],
        tools: ["probe.e*"],
        stackIds: [MAIN],
        lifetime: { seconds: 86_400n },
      }),
      revoked: await create("revoked"),
    };
    await service.revokeTokens({ idOrName: "revoked" });
    return created;
  },
  async read({ home }) {
    const listed = (await home.stub(TokenService).listTokens({})).tokens;
    return some(listed.filter(({ name }) => ["expired", "laptop", "revoked"].includes(name)));
  },
  tests: {
    async "a token still names its client"({ home }, { unlimited }) {
      const marked = await home.call("probe.mark", { label: "by a token" }, unlimited);
      expect(marked).toMatchObject({ caller: "client:laptop" });
    },
    async "a token keeps each of its limits"({ home }, { limited }) {
      const memory = home.stub(MemoryService, limited);
      expect((await memory.listMemories({})).memories).not.toEqual([]);
      expect(await home.call("probe.echo", { a: 1 }, limited)).toEqual({ a: 1 });
      const missing = { reason: "PERMISSION_MISSING" };
      await expect(memory.writeMemories({ records: [note("No")] })).rejects.toMatchObject(missing);
      await expect(home.call("probe.journal", {}, limited)).rejects.toMatchObject(missing);
      await expect(memory.listMemories({ stackId: PRIVATE })).rejects.toMatchObject({
        reason: "STACK_FORBIDDEN",
      });
    },
    async "an expired token and a revoked one stay refused"({ home }, { expired, revoked }) {
      for (const caller of [expired, revoked]) {
        await expect(home.call("probe.echo", {}, caller)).rejects.toMatchObject({ reason: "BAD_TOKEN" });
      }
    },
  },
});

/** Everything that was stored before has left records. This adds a refusal that is counted twice. */
export const auditRecords = kind({
  name: "the audit log",
  since: "0.1.0",
  async fill({ home }) {
    const stranger = home.stub(TokenService, { as: "stranger" });
    for (const _ of [1, 2]) await expect(stranger.listTokens({})).rejects.toThrow();
    const { records } = await home.stub(AuditService).listAuditRecords({ pageSize: 1000 });
    const kinds = new Set(records.map((record) => record.kind));
    expect(kinds).toEqual(new Set([AuditKind.ADMIN, AuditKind.TRUST, AuditKind.REFUSAL]));
    return timestampFromMs(Date.now() + 1);
  },
  read: ({ home }, until) => home.stub(AuditService).listAuditRecords({ until, pageSize: 1000 }),
});
