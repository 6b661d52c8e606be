import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { expect, onTestFinished, test } from "vitest";
import { ApprovalService } from "#gen/approvals";
import { AuditService } from "#gen/audit";
import { EventService } from "#gen/events";
import { OperationService } from "#gen/operations";
import { ToolService } from "#gen/tools";
import { WorkflowService } from "#gen/workflows";
import { ApiBroker } from "../../api/http/support.js";
import { add } from "../../jobs/triggers/support.js";
import { channel, request } from "../../support/lab.js";
import { ON_POSTGRES } from "../../support/postgres.js";
import { reflectedService } from "../../support/reflection.js";
import { CRM, CRM_CONFIG, callsOf, deleted, rule, TOOL, untilWaiting, waiting } from "./support.js";

test("a destructive tool is held on every route, and exactly the approved calls run, once each", async () => {
  const config = {
    ...CRM_CONFIG,
    rules: [rule("ask", { if: "tool.destructive" })],
    limits: { max_running_operations: 1 },
  };
  const broker = new ApiBroker({ files: CRM, config });
  // On PostgreSQL the decisions are taken on another broker, which has no plugin.
  const desk = ON_POSTGRES ? new ApiBroker({ env: { TENON_DATABASE: broker.database } }) : broker;
  onTestFinished(async () => {
    if (desk !== broker) await desk.close();
    await broker.close();
  });
  await broker.start();
  if (desk !== broker) await desk.start();
  const [token, approverToken] = [
    await broker.token("agent"),
    await desk.token("boss", { permissions: ["approve"] }),
  ];
  const steps = [{ id: "delete", tool: TOOL, input: { who: "{{ inputs.who }}" } }];
  await add(broker, "cleanup", [{ event: "client:agent/stale", input: { who: "{{ event.who }}" } }], steps);

  async function settle(count: number) {
    const approver = channel(desk.address, { token: approverToken });
    for (const { id, inputJson } of await untilWaiting(approver, count)) {
      expect(JSON.parse(inputJson).hard).toBe(false);
      const service = approver.stub(ApprovalService);
      await (inputJson.includes("yes")
        ? service.approveCall({ id })
        : service.denyCall({ id, reason: "Keep them" }));
    }
  }
  const both = (routes: object) =>
    Object.entries(routes).flatMap(([route, call]) =>
      ["yes", "no"].map((answer) => call({ who: `${route} ${answer}` })),
    );

  const agent = channel(broker.address, { token });
  const typed = agent.stub(await reflectedService(broker.address, "Crm", { token }));
  const mcp = new Client({ name: "test", version: "1" });
  const requestInit = { headers: { authorization: `Bearer ${token}` } };
  await mcp.connect(new StreamableHTTPClientTransport(new URL(`${broker.url}/mcp`), { requestInit }));
  const direct = {
    direct: (input) => agent.stub(ToolService).callTool(request(TOOL, input)),
    typed: (input) => typed.deleteCustomer(input),
    http: (input) => broker.send(`/tools/${TOOL}`, JSON.stringify(input), { token }),
    mcp: (input) => mcp.callTool({ name: TOOL, arguments: input }),
    nested: (input) => agent.stub(ToolService).callTool(request("crm.relay", input)),
  };
  const answers = Promise.all(
    both(direct).map((answer) => answer.then(JSON.stringify, ({ message }) => message)),
  );
  await untilWaiting(broker, 10);
  expect(deleted(broker)).toEqual([]);
  await settle(10);
  for (const [index, answer] of (await answers).entries())
    expect(answer).toMatch(index % 2 ? /denied by client:boss: Keep them/ : / yes/);
  await mcp.close();

  const stored = {
    queued: (input) => agent.stub(OperationService).queueOperation({ ...request(TOOL, input), retries: 2 }),
    async step(input) {
      const run = { workflow: { case: "name", value: "cleanup" }, inputJson: JSON.stringify(input) };
      for await (const _ of agent.stub(WorkflowService).runWorkflow(run)) break;
    },
    trigger: (input) =>
      agent.stub(EventService).emitEvent({ name: "stale", dataJson: JSON.stringify(input) }),
  };
  await Promise.all(both(stored));
  // With one slot, all six get this far only if none holds it.
  const before = await untilWaiting(broker, 6);
  await broker.stop();
  await broker.start();
  expect(await waiting(broker)).toEqual(before);
  await settle(6);

  const history = async () =>
    (await callsOf(broker, { tool: TOOL })).filter(({ outcome }) => outcome !== "unfinished");
  await expect.poll(history).toHaveLength(16);
  expect(deleted(broker)).toEqual(
    Object.keys({ ...direct, ...stored })
      .map((route) => `${route} yes`)
      .sort(),
  );
  const askers = [
    ...Array(6).fill("client:agent "),
    "plugin:crm client:agent",
    "trigger:cleanup client:agent",
  ];
  for (const outcome of ["ok", "refused"]) {
    const calls = (await history()).filter((call) => call.outcome === outcome);
    expect(calls.map(({ caller, chain }) => `${caller} ${chain}`).sort()).toEqual(askers);
    expect(calls).toMatchObject(askers.map(() => ({ rule: 1, decidedBy: "client:boss" })));
  }
  const { records } = await broker.stub(AuditService).listAuditRecords({ principal: "client:boss" });
  expect(records.filter(({ details }) => details.tool === TOOL)).toHaveLength(16);
});
