import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { stringify } from "yaml";
import { ApprovalService } from "#gen/approvals";
import { AuditService } from "#gen/audit";
import { EventService } from "#gen/events";
import { MemoryService } from "#gen/memory";
import { OperationService } from "#gen/operations";
import { TokenService } from "#gen/tokens";
import { ToolService } from "#gen/tools";
import { TrustService } from "#gen/trust";
import { WorkflowService } from "#gen/workflows";
import { add, endedRuns } from "../../jobs/triggers/support.js";
import { run } from "../../jobs/workflows/support.js";
import { TestBroker } from "../../support/broker.js";
import { failureOf } from "../../support/failure.js";
import { asPlugin, channel, request } from "../../support/lab.js";
import { note } from "../../support/memory.js";
import { rawPlugin } from "../../support/raw-plugins.js";
import { CRM, CRM_CONFIG, callsOf, deleted, rule, TOOL, untilWaiting, waiting } from "./support.js";

const broker = new TestBroker({
  builtins: true,
  files: { ...CRM, ...rawPlugin("deputy") },
  config: CRM_CONFIG,
});
beforeAll(() => broker.start());
afterAll(() => broker.close());

function useRules(rules: object[], more = {}) {
  const plugins = { ...CRM_CONFIG.plugins, deputy: { act_as_caller: true } };
  broker.write({ "config.yaml": stringify({ plugins, rules, ...more }) });
  return broker.admin.reloadConfig({});
}
const as = async (name: string, more = {}) =>
  channel(broker.address, { token: (await broker.stub(TokenService).createToken({ name, ...more })).value });
const call = (from, tool: string, input = {}, more = {}) =>
  from.stub(ToolService).callTool(request(tool, input, more));
const reasonOf = (calling) =>
  calling.then(
    () => "OK",
    ({ reason }) => reason,
  );
const desk = (from = broker) => from.stub(ApprovalService);
const operations = () => broker.stub(OperationService);
const ASK = [rule("ask", { tools: "crm.delete_*" })];

describe("a rule", () => {
  beforeAll(() =>
    useRules([
      rule("allow", { tools: "crm.write_file", callers: "client:admin" }),
      rule("deny", {
        tools: "crm.write_file",
        callers: "client:*",
        if: "!within(input.path, '/srv/notes')",
        reason: "Only notes",
      }),
      rule("deny", { tools: ["crm.*", "!crm.write_file"], if: "tool.destructive && trust < 0.7" }),
      rule("deny", { tools: "crm.note", if: "'client:writer' in chain" }),
      rule("deny", { tools: "deputy.echo", if: "input.mode == 'rough'" }),
      rule("deny", { tools: "workflow.closed" }),
      rule("deny", { tools: "deputy.echo", if: "tool.destructive" }),
      rule("deny", { tools: "deputy.echo", if: "input.mode == 'wild' && trust > 0.9" }),
    ]),
  );

  test.each([
    [{ path: "/srv/notes/a/../b.md" }, "OK"],
    [{ path: "/srv/notes" }, "OK"],
    [{ path: "/srv/notes/../keys" }, "DENIED_BY_RULE"],
    [{ path: "/srv/notes-old/a" }, "DENIED_BY_RULE"],
    [{ path: "srv/notes/a" }, "DENIED_BY_RULE"],
    [{ path: 7 }, "DENIED_BY_RULE"],
    [{}, "DENIED_BY_RULE"],
  ])("judges %j as %s", async (input, reason) => {
    expect(await reasonOf(call(await as("writer"), "crm.write_file", input))).toBe(reason);
  });

  test("decides if it is the first that matches, and grants nothing", async () => {
    expect(await reasonOf(call(await as("admin"), "crm.write_file"))).toBe("OK");
    expect(await reasonOf(call(await as("admin", { only: ["crm.note"] }), "crm.write_file"))).toBe(
      "PERMISSION_MISSING",
    );
    const modes = [{ mode: "fine" }, { mode: "rough" }, {}, { mode: "wild" }, { mode: "fine" }].map((input) =>
      reasonOf(call(broker, "deputy.echo", input)),
    );
    expect(await Promise.all(modes)).toEqual(["OK", ...Array(3).fill("DENIED_BY_RULE"), "OK"]);
    const { records } = await broker.stub(AuditService).listAuditRecords({ principal: "client:writer" });
    expect(records[0]).toMatchObject({
      outcome: "DENIED_BY_RULE",
      details: { rule: "2", tool: "crm.write_file" },
    });
  });

  test("sees trust as it is now, and the chain of callers", async () => {
    const writer = await as("writer");
    expect(await reasonOf(writer.stub(OperationService).queueOperation(request(TOOL)))).toBe(
      "DENIED_BY_RULE",
    );
    await broker.trust.setTrust({ entity: "client:writer", domain: "crm", score: 0.9 });
    expect(await reasonOf(call(writer, TOOL, { who: "trusted" }))).toBe("OK");
    expect(await reasonOf(call(writer, "crm.note"))).toBe("OK");
    expect((await failureOf(call(writer, "crm.nest"))).message).toMatch(/Rule 4 denies/);
  });

  test("holds for a workflow that is run by its name", async () => {
    await add(broker, "closed", [], [{ id: "a", tool: "crm.note" }]);
    expect(await reasonOf(run(broker, [], "", { workflow: { case: "name", value: "closed" } }))).toBe(
      "DENIED_BY_RULE",
    );
  });

  test("can be checked without a call, and a bad one changes nothing", async () => {
    expect((await failureOf(useRules([rule("deny", { if: "inputs.x" })]))).message).toMatch(
      /Rule 1 .* a rule has input, tool/,
    );
    expect((await failureOf(useRules([rule("deny", { tools: "!crm.note" })]))).message).toMatch(
      /only exclude/,
    );
    expect((await failureOf(useRules([rule("deny", { callers: "agent" })]))).message).toMatch(
      /not a pattern such as client:\*/,
    );
    const { stdout } = await broker.cli(["rule", "check", "crm.write_file", "path=/etc", "--as", "writer"]);
    expect(stdout).toBe("deny: by rule 2. Only notes\n");
  });
});

describe("an approval", () => {
  beforeAll(() => useRules(ASK));

  test("is told to a direct caller, and withdrawn when that leaves or its deadline passes", async () => {
    for await (const { body } of broker.tools.streamTool(request(TOOL, { who: "left" }))) {
      expect(body.value.message).toBe(`Waiting for approval ${(await waiting(broker))[0].id}`);
      break;
    }
    await untilWaiting(broker, 0);
    expect(await reasonOf(call(broker, TOOL, { who: "late" }, { timeoutMs: 50 }))).toBe("DEADLINE_EXCEEDED");
    await untilWaiting(broker, 0);
  });

  test("is decided by no default token, plugin or client in the chain", async () => {
    const asker = await as("asker", { permissions: ["approve", "tools.call"] });
    const calling = reasonOf(call(asker, "crm.relay", { who: "chain" }));
    const [{ id }] = await untilWaiting(broker);
    const others = [
      await as("plain"),
      channel(broker.address, { as: "lowered" }),
      (await asPlugin(broker, "deputy")).channel,
    ];
    for (const other of others)
      expect(await reasonOf(desk(other).approveCall({ id }))).toBe("PERMISSION_MISSING");
    expect(await reasonOf(desk(asker).approveCall({ id }))).toBe("APPROVER_IN_CHAIN");
    expect((await broker.cli(["approval", "list"])).stdout).toMatch(
      /crm\.delete_customer +plugin:crm .*"who":"chain"/,
    );
    expect((await broker.cli(["approval", "approve", id])).stdout).toBe(
      `Approved the call of ${TOOL} by plugin:crm\n`,
    );
    expect(await calling).toBe("OK");
    expect(await reasonOf(desk().denyCall({ id }))).toBe("APPROVAL_NOT_FOUND");
  });

  test("does not outweigh trust that was lost during the wait", async () => {
    const calling = reasonOf(call(await as("fallen"), TOOL, { who: "fallen" }));
    const [{ id }] = await untilWaiting(broker);
    await broker.trust.setTrust({ entity: "client:fallen", domain: "general", score: 0 });
    await desk().approveCall({ id });
    expect(await calling).toBe("TRUST_TOO_LOW");
    expect(deleted(broker)).not.toContain("fallen");
  });

  test("covers one attempt, and a denial stands even once its rule is gone", async () => {
    const { id } = await operations().queueOperation({ ...request(TOOL, { who: "flaky" }), retries: 5 });
    const [first] = await untilWaiting(broker);
    await desk().approveCall({ id: first.id });
    const [second] = await untilWaiting(broker);
    await useRules([]);
    await desk().denyCall({ id: second.id });
    expect(await operations().waitOperation({ id })).toMatchObject({
      state: "failed",
      failure: { reason: "APPROVAL_DENIED" },
    });
    expect(deleted(broker).filter((who) => who === "flaky")).toHaveLength(1);
  });

  test("is withdrawn with its operation, and denied when its time is up", async () => {
    await useRules(ASK);
    const cancelled = await operations().queueOperation(request(TOOL, { who: "cancelled" }));
    await untilWaiting(broker);
    await operations().cancelOperation(cancelled);
    await untilWaiting(broker, 0);
    await useRules(ASK, { limits: { approval_timeout: "1ms" } });
    const { id } = await operations().queueOperation(request(TOOL, { who: "expired" }));
    expect((await operations().waitOperation({ id })).failure.message).toMatch(/Nobody decided in time/);
    const decisions = [];
    for await (const { events } of broker
      .stub(EventService)
      .readEvents({ last: 2, types: ["approval.decided"] }))
      decisions.push(...events.map(({ dataJson }) => JSON.parse(dataJson).decision));
    expect(decisions).toEqual(["withdrawn", "denied"]);
  });

  test("of a workflow's run sets off a trigger, and of its step shows no secret", async () => {
    await useRules([rule("ask", { tools: "workflow.guarded,deputy.echo" })], {
      history: { payloads: "deputy.*" },
    });
    await add(
      broker,
      "tell",
      [{ event: "approval.requested", input: { tool: "{{ event.tool }}" } }],
      [{ id: "a", tool: "crm.write_file" }],
    );
    await broker.admin.setPluginSecret({ name: "workflow.guarded", key: "KEY", value: "hush-hush" });
    // biome-ignore lint/suspicious/noTemplateCurlyInString: a workflow's placeholder
    const input = { key: "${secret:KEY}" };
    await add(broker, "guarded", [], [{ id: "a", tool: "deputy.echo", input }]);
    const running = run(broker, [], "", { workflow: { case: "name", value: "guarded" } });
    for (const shown of [{}, input]) {
      const [{ id, inputJson }] = await untilWaiting(broker);
      expect(JSON.parse(inputJson)).toEqual(shown);
      await desk().approveCall({ id });
    }
    expect((await running).state).toBe("succeeded");
    expect(await callsOf(broker, { tool: "workflow.guarded" })).toMatchObject([
      { decidedBy: "operator", operationId: (await running).id },
    ]);
    expect((await endedRuns(broker, "tell", 2)).map(({ input }) => input.tool)).toEqual([
      "workflow.guarded",
      "deputy.echo",
    ]);
    const { stdout } = await broker.cli([
      "calls",
      "show",
      (await callsOf(broker, { tool: "deputy.echo" })).at(-1).id,
    ]);
    expect(stdout).toMatch(/- input: \{"key":"\$\{secret:KEY\}"\}\n {2}- output: \{"key":"\[secret\]"\}/);
  });
});

describe("a token with --only", () => {
  beforeAll(() => useRules([]));

  test("may call its tools and do nothing else, and says so", async () => {
    const { stdout, stderr } = await broker.cli(["token", "create", "clock", "--only", "memory.remember"]);
    expect(stderr).toMatch(
      /may call memory\.remember, and may do nothing else, on every stack, until it is revoked/,
    );
    const clock = channel(broker.address, { token: stdout.trim() });
    expect(await reasonOf(call(clock, "memory.remember", { content: "through the tool" }))).toBe("OK");
    expect(await reasonOf(clock.stub(MemoryService).writeMemories({ records: [note("planted")] }))).toBe(
      "PERMISSION_MISSING",
    );
    expect(await reasonOf(call(clock, "memory.search", { query: "x" }))).toBe("PERMISSION_MISSING");
  });

  test("runs a workflow whose steps it may not call itself", async () => {
    const steps = [{ id: "a", tool: TOOL, input: { who: "lent" } }];
    await add(broker, "nightly", [], steps);
    const runner = await as("runner", { only: ["*", "!*.delete_*"] });
    expect(await reasonOf(call(runner, "workflow.nightly"))).toBe("OK");
    expect(await reasonOf(call(runner, TOOL))).toBe("PERMISSION_MISSING");
    expect(await reasonOf(run(runner, steps))).toBe("INVALID_FILE");
    expect(await reasonOf(runner.stub(WorkflowService).listWorkflowCalls({}))).toBe("PERMISSION_MISSING");
    expect((await runner.stub(ToolService).listTools({ id: TOOL })).tools).toEqual([]);
  });

  test.each([{ only: ["!a.b"] }, { only: ["a.b"], tools: ["a.b"] }, { only: ["clock"] }])(
    "is not made of %j",
    async (asked) => {
      expect(await reasonOf(as("bad", asked))).toBe("INVALID_FIELD");
    },
  );
});

test("trust suggest counts how a source's approvals went, and sets a score only with --apply", async () => {
  await useRules(ASK);
  const asker = await as("judged");
  for (const decide of ["approveCall", "denyCall", "denyCall", "denyCall"]) {
    const calling = reasonOf(call(asker, TOOL, { who: "suggested" }));
    const own = async () => (await waiting(broker)).filter(({ caller }) => caller === "client:judged");
    await expect.poll(own).toHaveLength(1);
    await desk()[decide]({ id: (await own())[0].id });
    await calling;
  }
  const scores = async () =>
    (await broker.stub(TrustService).getTrust({ entity: "client:judged" })).assessments;
  const { stdout } = await broker.cli(["trust", "suggest", "client:judged"]);
  expect(stdout).toMatch(/client:judged +crm +0\.5 +0\.4 +1 of 4 calls approved/);
  expect(await scores()).toEqual([]);
  await broker.cli(["trust", "suggest", "client:judged", "--apply"]);
  expect(await scores()).toMatchObject([{ domain: "crm", score: 0.4 }]);
});
