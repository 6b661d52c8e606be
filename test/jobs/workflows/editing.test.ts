import { Ajv } from "ajv";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { TokenService } from "#gen/tokens";
import { WorkflowService } from "#gen/workflows";
import { failureOf } from "../../support/failure.js";
import { channel, echoing, lab, sharedBroker } from "../../support/lab.js";
import { source } from "./support.js";

const strict = { input: { type: "object", properties: { n: { type: "integer" } }, required: ["n"] } };
const broker = sharedBroker({ files: lab("lab", echoing({ strict })) });
const workflows = () => broker.stub(WorkflowService);
const inspect = (yaml: string) => workflows().checkWorkflow({ source: source(yaml), listProblems: true });
const add = (yaml: string, ifRevision?: string) =>
  workflows().addWorkflow({ source: source(yaml), ifRevision });

const YAML = `# What it is for
name: w
steps:
  - { id: a, tool: lab.echo, timeout: 30s }  # the first
  - { id: b, tool: lab.echo }
  - id: c
    tool: lab.strict
    depends_on: b
    input:
      n: "{{ steps.a.n }}"
`;
const STEPS = [
  { id: "a", tool: "lab.echo", needs: [], reads: [], line: 4 },
  { id: "b", needs: [], line: 5 },
  { id: "c", needs: ["b", "a"], reads: ["a"], line: 6 },
];

test("a sound file has its steps' dependencies, and no problems", async () => {
  expect(await inspect(YAML)).toMatchObject({ name: "w", steps: STEPS, problems: [] });
});

test.for([
  ['"{{ steps.a.n }}"', "text", "/steps/2/input/n", 10, "c", 3],
  ["      n:", "      m:", "/steps/2/input/n", 9, "c", 3],
  ["steps.a.n", "steps.z.n", "/steps/2/input/n", 10, "c", 3],
  ["steps.a.n", "1 +", "/steps/2/input/n", 10, "c", 3],
  ["lab.strict", "lab.strikt", "/steps/2/tool", 7, "c", 3],
  ["depends_on: b", "depends_on: c", "/steps/2", 6, "c", 3],
  ["depends_on", "depends", "/steps/2/depends", 8, "c", 0],
  ["name: w", "name: w\non: [{ event: nope }]", "/on/0/event", 3, "", 3],
  ["name: w", "name: w\nname: v", "", 3, "", 0],
])("%j as %j is a problem at %j", async ([from, to, path, line, stepId, stepCount]) => {
  const yaml = YAML.replace(from, to);
  const { problems, steps } = await inspect(yaml);
  expect(problems).toMatchObject([{ path, line, stepId }]);
  expect(steps).toHaveLength(stepCount);
  const refusal = await failureOf(workflows().checkWorkflow({ source: source(yaml) }));
  expect(refusal.message).toBe(`w.yaml:${line}: ${problems[0].message}`);
});

test("a file that is read in a thread lists its first 100 problems", async () => {
  const steps = Array.from({ length: 300 }, (_, n) => ({ id: `s${n}`, tool: "lab.echo", depends_on: "z" }));
  const { problems } = await inspect(source(steps).yaml);
  expect(problems.map(({ stepId }) => stepId)).toEqual(steps.slice(0, 100).map(({ id }) => id));
});

test("an edit replaces only the revision that it began with", async () => {
  const { revision } = await add(YAML, "");
  expect(await workflows().getWorkflow({ name: "w" })).toMatchObject({
    yaml: YAML,
    workflow: { revision, steps: STEPS },
  });
  const edits = [`${YAML}# mine\n`, `${YAML}# yours\n`];
  const outcomes = await Promise.all(
    edits.map((yaml) =>
      add(yaml, revision).then(
        () => "stored",
        ({ reason }) => reason,
      ),
    ),
  );
  expect(outcomes.toSorted()).toEqual(["WORKFLOW_CHANGED", "stored"]);
  const stored = edits[outcomes.indexOf("stored")];
  expect((await add(stored, revision)).revision).not.toBe(revision);
  expect((await failureOf(add(YAML, ""))).message).toContain("exists already");
  const [got, stale, checked] = await Promise.all([
    broker.cli(["workflow", "get", "w"]),
    broker.cli(["workflow", "add", "-", "--if-revision", revision], { stdin: YAML }),
    broker.cli(["workflow", "check", "-", "--json"], { stdin: YAML.replace("lab.strict", "no.such") }),
  ]);
  expect(got).toMatchObject({ stdout: stored, stderr: expect.stringMatching(/^Revision \w{16}\n$/) });
  expect(stale).toMatchObject({ code: 1, stderr: expect.stringContaining("has changed") });
  expect([checked.code, JSON.parse(checked.stdout).problems[0].step_id]).toEqual([1, "c"]);
  await workflows().removeWorkflow({ name: "w" });
  expect((await failureOf(add(YAML, revision))).message).toContain("was removed");
  expect((await failureOf(workflows().getWorkflow({ name: "w" }))).reason).toBe("WORKFLOW_NOT_FOUND");
});

test("only one who may call a workflow reads it", async () => {
  await add(YAML);
  const { value: token } = await broker.stub(TokenService).createToken({ name: "other", tools: ["lab.*"] });
  const asked = channel(broker.address, { token }).stub(WorkflowService).getWorkflow({ name: "w" });
  expect((await failureOf(asked)).reason).toBe("PERMISSION_MISSING");
});

test("the format's schema works in a plain validator", async () => {
  const schema = JSON.parse((await workflows().getWorkflowSchema({})).schemaJson);
  const isValid = new Ajv({ allowUnionTypes: true }).compile(schema);
  expect([YAML, YAML.replace("name: w", "name: W!")].map((yaml) => isValid(parse(yaml)))).toEqual([
    true,
    false,
  ]);
  expect(schema.properties.on.items.properties.event.examples).toContain("memory.written");
});
