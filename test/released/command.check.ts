// Each release's command, with every subcommand that talks to a daemon, against today's daemon.
import { join } from "node:path";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { stringify } from "yaml";
import { GraphService } from "#gen/graph";
import { Home } from "./home.js";
import { RELEASES } from "./releases.js";

describe.each(RELEASES)("the command of $version", (release) => {
  let home: Home;
  /** The words of a line are its arguments. */
  const tenon = async (line: string, ...more: string[]) =>
    (await home.tenon(...line.split(" "), ...more)).trim();
  const json = async (line: string) => JSON.parse(await tenon(line, "--json"));
  const withItem = (item: object) => expect.arrayContaining([expect.objectContaining(item)]);

  beforeAll(async () => {
    home = await Home.of(release);
    await home.start("today's");
    await tenon("plugin add", join(import.meta.dirname, "plugins/probe"));
  });
  afterAll(() => home.close());

  test("status and doctor", async () => {
    expect(await json("status")).toMatchObject({ home: home.root, plugins: withItem({ name: "probe" }) });
    expect(await tenon("status")).toMatch(/probe +1.0.0 +active/);
    // It may find fault with the machine or with a newer database, and then exits with 1.
    const report = await tenon("doctor").catch((error) => error.stdout);
    expect(report).toMatch(/Running with pid|It runs [\d.]+, but/);
  });

  test("tools, call and calls", async () => {
    expect(await tenon("tools")).toContain("probe.echo");
    expect(await tenon("tools memory.remember")).toContain("tenon call memory.remember");
    expect(await tenon("call probe.echo id=9007199254740993")).toBe('{"id":9007199254740993}');
    const failure = { code: 1, stderr: expect.stringContaining("No such thing") };
    await expect(tenon("call probe.fail")).rejects.toMatchObject(failure);
    expect(await json("calls")).toEqual(withItem({ tool: "probe.fail", outcome: "failed" }));
  });

  test("mcp", async () => {
    const client = new Client({ name: "test", version: "1.0.0" });
    onTestFinished(() => client.close());
    const args = [release.command, "mcp", "--as", "desktop", "--names", "dotted"];
    const env = home.env as Record<string, string>;
    await client.connect(new StdioClientTransport({ command: process.execPath, args, env }));
    expect((await client.listTools()).tools).toEqual(withItem({ name: "probe.mark" }));
    const { structuredContent } = await client.callTool({ name: "probe.mark", arguments: { label: "mcp" } });
    expect(structuredContent).toMatchObject({ caller: "client:desktop" });
  });

  test("plugin", async () => {
    const stateOfShelf = async () =>
      (await json("plugin list")).find(({ name }: { name: string }) => name === "shelf")?.state;
    await tenon("plugin add", join(release.root, "plugins/examples/shelf"));
    await tenon("plugin unload shelf");
    expect(await stateOfShelf()).toBe("available");
    await tenon("plugin load shelf");
    await tenon("plugin reload shelf");
    expect(await tenon("plugin run shelf reading-list --help")).toContain("Usage");
    expect(await tenon("plugin logs shelf")).toContain("active");
    await tenon("plugin remove shelf --yes");
    expect(await stateOfShelf()).toBeUndefined();
  });

  test("plugin add --mcp", async () => {
    const server = join(import.meta.dirname, "plugins/mcp-server.js");
    await tenon("plugin add --mcp greeter --env GREETING=Hello --", process.execPath, server);
    expect(await home.call("greeter.greet")).toMatchObject({ text: "Hello" });
  });

  test("config and secret", async () => {
    await tenon("config set probe size 3");
    await home.run(release.command, ["secret", "set", "probe", "FROM_FILE"], "typed in\n");
    expect(await home.call("probe.setup")).toMatchObject({ size: 3, secrets: ["typed in", null] });
    await tenon("config unset probe size");
    expect(await json("config get probe")).toEqual({ colour: "grey", size: 1 });
  });

  test("operation", async () => {
    const id = await tenon("operation queue probe.echo n=1 --priority 2");
    expect(await tenon("operation wait", id)).toBe('{"n":1}');
    expect(await json(`operation show ${id}`)).toMatchObject({ state: "succeeded", priority: 2 });
    const delayed = await tenon("operation queue probe.echo --delay 1h");
    await tenon("operation cancel", delayed);
    expect(await json("operation list --state cancelled")).toMatchObject([{ id: delayed }]);
  });

  test("workflow", async () => {
    const step = { id: "only", tool: "probe.hold", input: { label: "step", pass: "{{ inputs.pass }}" } };
    home.write("flow.yaml", stringify({ name: "flow", steps: [step] }));
    await tenon("workflow check flow.yaml");
    await tenon("workflow add flow.yaml");
    expect(await json("workflow list")).toMatchObject([{ name: "flow" }]);
    expect(JSON.parse(await tenon("workflow run flow pass=true"))).toMatchObject({ label: "step" });
    const id = await tenon("workflow run flow.yaml pass=false --detach");
    await tenon("workflow cancel", id);
    await tenon("workflow remove flow");
    const runs = await json("workflow runs flow");
    expect(runs).toMatchObject([{ id, state: "cancelled" }, { state: "succeeded" }]);
    expect(await tenon("workflow show --calls", runs[1].id)).toMatch(/only +succeeded/);
  });

  test("stack", async () => {
    await tenon("stack create spare --use");
    expect(await json("stack list")).toEqual(withItem({ id: "spare", active: true }));
    await tenon("stack detach");
    await tenon("stack delete spare --yes");
    await tenon("stack use default");
    expect(await json("stack list")).toMatchObject([{ id: "default", active: true }]);
  });

  test("memory and load", async () => {
    const id = await tenon("memory add Rowing --kind goal --tag sport");
    expect(await tenon("load")).toContain("Rowing");
    await tenon("memory set-status", id, "paused");
    expect(await tenon("memory show", id)).toContain("paused");
    expect(await tenon("memory search row")).toContain(id);
    await tenon("memory export export.jsonl");
    await tenon("memory backup backup.db");
    await tenon("memory forget", id);
    expect(await json("memory import export.jsonl")).toMatchObject({ added: "1" });
    expect(await json("memory list --tag sport")).toMatchObject([{ id }]);
  });

  test("import, search and document", async () => {
    await tenon("import", home.write("guide.md", "Ferries leave at noon."));
    const [{ id }] = await json("document list");
    expect(await tenon("search ferry --in chunks")).toContain("Ferries leave at noon.");
    await tenon("document delete", id);
    expect(await json("document list")).toEqual([]);
  });

  test("graph", async () => {
    const graph = home.stub(GraphService);
    const [from, to] = [
      await graph.createNode({ label: "Bergen" }),
      await graph.createNode({ label: "Oslo" }),
    ];
    await graph.createEdge({ label: "rail", sourceNodeId: from.id, targetNodeId: to.id });
    await graph.createTemplate({ name: "Town", type: "node" });
    expect(await json("graph nodes")).toMatchObject([{ label: "Bergen" }, { label: "Oslo" }]);
    expect(await json("graph edges")).toMatchObject([{ label: "rail" }]);
    expect(await json("graph templates")).toEqual(withItem({ name: "Town" }));
    expect(await tenon("graph show", from.id)).toContain("Bergen");
    expect(await tenon("graph neighbours", from.id)).toContain("Oslo");
    expect(await tenon("graph path", from.id, to.id)).toContain("rail");
  });

  test("trust", async () => {
    for (const score of ["0.2", "0.7"]) await tenon("trust set almanac.example weather", score);
    expect(await json("trust get almanac.example")).toMatchObject([{ score: 0.7 }]);
    expect(await json("trust history almanac.example")).toMatchObject([{ score: 0.7 }, { score: 0.2 }]);
  });

  test("token and audit", async () => {
    const token = await tenon("token create laptop --tools probe.mark --stacks default --expires 1h");
    const call = () => tenon("call probe.mark label=token --token", token);
    expect(JSON.parse(await call())).toMatchObject({ caller: "client:laptop" });
    expect(await json("token list")).toMatchObject([{ name: "laptop", stack_ids: ["default"] }]);
    await tenon("token revoke laptop");
    await expect(call()).rejects.toMatchObject({ code: 1 });
    expect(await json("audit")).toEqual(withItem({ action: "RevokeTokens", outcome: "OK" }));
  });

  test("stop", async () => {
    expect(await tenon("stop")).toBe("Tenon has stopped");
    await expect(tenon("status")).rejects.toMatchObject({ stderr: expect.stringContaining("No daemon") });
  });
});
