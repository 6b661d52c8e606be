import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { create } from "@bufbuild/protobuf";
import { pino } from "pino";
import { expect, onTestFinished, test, vi } from "vitest";
import { AuditKind, ListAuditRecordsRequestSchema } from "#gen/audit";
import { Code, TenonError } from "#sdk/errors";
import { audited } from "../../../broker/api/audited.js";
import { resolveLimits } from "../../../broker/base/config/limits.js";
import { newCaller } from "../../../broker/policy/access/caller.js";
import { clientPrincipal, OPERATOR } from "../../../broker/policy/access/principal.js";
import { Audit } from "../../../broker/policy/audit/audit.js";
import { Refusals } from "../../../broker/policy/audit/refusals.js";
import { newRow } from "../../../broker/policy/audit/table.js";
import { openStore } from "../../../broker/store/store.js";

const ACT = { kind: "admin", principal: "operator", action: "Act", details: {}, outcome: "OK" };

async function open(limits = {}) {
  const dir = mkdtempSync(join(tmpdir(), "tenon-test-"));
  const store = await openStore(join(dir, "tenon.db"));
  const audit = await Audit.open(store, resolveLimits(limits), pino({ enabled: false }));
  onTestFinished(async () => {
    audit.close();
    await store.close();
    rmSync(dir, { recursive: true });
  });
  const refusals = new Refusals({ audit, isTool: () => true, isStack: () => true });
  const list = async (kind) => {
    await refusals.flush();
    return (await audit.list(create(ListAuditRecordsRequestSchema, { kinds: [kind], pageSize: 1000 })))
      .records;
  };
  return { store, audit, refusals, list };
}

test("a flood of refusals, all different, takes few rows and one write, and loses no count", async () => {
  const { store, refusals, list } = await open();
  const commits = vi.fn();
  store.onCommit(commits);
  const error = new TenonError(Code.ResourceExhausted, "slow down", { reason: "RATE_LIMITED" });
  for (let n = 0; n < 20_000; n++)
    refusals.notice(error, { caller: newCaller(clientPrincipal(`c${n}`)), action: "A", tool: `t${n}` });
  const records = await list(AuditKind.REFUSAL);
  expect(records).toHaveLength(201);
  expect(records.reduce((sum, { count }) => sum + count, 0n)).toBe(20_000n);
  expect(commits).toHaveBeenCalledOnce();
});

test("each kind keeps its own latest records, and none that is too old", async () => {
  const { audit, refusals, list } = await open({ max_audit_records: 3, max_audit_days: 2 });
  const daysAgo = (days) => ({
    ...newRow({ ...ACT, action: `${days}` }),
    last_at: Date.now() - days * 86_400_000,
  });
  await audit.save([daysAgo(3), daysAgo(1)]);
  for (const action of "abcdef") refusals.add("BAD_TOKEN", { principal: "", action });
  expect((await list(AuditKind.REFUSAL)).map(({ action }) => action)).toEqual(["f", "e", "d"]);
  expect((await list(AuditKind.ADMIN)).map(({ action }) => action)).toEqual(["1"]);
});

test("an audited RPC is recorded without the fields that nobody listed", async () => {
  const { audit, list } = await open();
  const request = {
    method: { name: "GetOrMake", methodKind: "unary" },
    input: { name: "thing", password: "hunter22" },
    caller: newCaller(OPERATOR),
  };
  await audited(audit, request, undefined, () => ({}));
  const [record] = await list(AuditKind.ADMIN);
  expect([record.action, record.details]).toEqual(["GetOrMake", { name: "thing" }]);
});

test("an act goes ahead while the database is busy, and its record follows", async () => {
  const { store, audit, list } = await open();
  let release = () => {};
  const busy = store.write(
    () =>
      new Promise((resolve) => {
        release = resolve;
      }),
  );
  await audit.act(ACT, async () => release());
  await busy;
  expect(await list(AuditKind.ADMIN)).toMatchObject([{ action: "Act", outcome: "OK" }]);
});

test("the records of a kind are limited in bytes, and the newest stay", async () => {
  const { audit, list } = await open({ max_audit_bytes: 2000 });
  for (let n = 0; n < 10; n++)
    await audit.record({ ...ACT, action: `${n}`, details: { id: "x".repeat(200) } });
  expect((await list(AuditKind.ADMIN)).map(({ action }) => action)).toEqual(["9", "8", "7", "6"]);
});
