// Today's daemon builds and runs each release's example plugins, as that release's command asks it to.
import { execFile } from "node:child_process";
import { createHash } from "node:crypto";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { MemoryService } from "#gen/memory";
import { TrustService } from "#gen/trust";
import { lacks } from "../support/toolchains.js";
import { Home } from "./home.js";
import { RELEASES } from "./releases.js";

describe.each(RELEASES)("the examples of $version", (release) => {
  const examples = join(release.root, "plugins/examples");
  let home: Home;

  /** A linked plugin is built where it lies, so only the first run has to compile or install anything. */
  async function buildAndLink(name: string, command: string, ...args: string[]): Promise<void> {
    await promisify(execFile)(command, args, { cwd: join(examples, name) });
    await home.tenon("plugin", "add", "--link", join(examples, name));
  }

  async function kindsWrittenBy(source: string) {
    const { memories } = await home.stub(MemoryService).listMemories({ source });
    return memories.map(({ record }) => record?.kind.case).sort();
  }

  beforeAll(async () => {
    home = await Home.of(release);
    home.write("home/config.yaml", "limits:\n  hook_timeout: 1m\n");
    await home.start("today's");
    await home.tenon("plugin", "add", join(examples, "shelf"));
  });
  afterAll(() => home.close());

  test("each example has a test below", () => {
    expect(["checksum", "review.yaml", "shelf", "sources"]).toEqual(
      expect.arrayContaining(readdirSync(examples)),
    );
  });

  test("shelf, in TypeScript, has its tools, its command and its hooks", async () => {
    await home.call("shelf.add", { title: "Middlemarch", author: "George Eliot" });
    expect(await home.tenon("reading-list")).toMatch(/^- \[ \] .*Middlemarch/);
    expect(JSON.parse(await home.tenon("status", "--json")).plugins).toContainEqual(
      expect.objectContaining({
        name: "shelf",
        status: expect.objectContaining({ unread: 1, yearly_goal: 12 }),
      }),
    );
    expect(await home.tenon("load")).toContain("up_next");
    await home.call("shelf.finish", { title: "Middlemarch", rating: 5 });
    expect(await kindsWrittenBy("plugin:shelf")).toEqual(["belief", "episode", "note"]);
  });

  describe.skipIf(lacks("python3"))("sources, in Python with no SDK", () => {
    beforeAll(() => buildAndLink("sources", "sh", "build.sh"));

    test("writes memories and trust, and has its command", async () => {
      const { claim } = await home.call("sources.claim", {
        source: "almanac.example",
        statement: "No frost",
      });
      expect(await home.tenon("claims")).toContain("No frost");
      await home.call("sources.settle", { claim, held: false });
      const { assessments } = await home.stub(TrustService).getTrust({ entity: "almanac.example" });
      expect(assessments).toMatchObject([{ score: 0.333, source: "plugin:sources" }]);
      expect(await kindsWrittenBy("plugin:sources")).toEqual(["episode", "note"]);
    });

    test("the review workflow calls it, shelf and the built-in tools", async () => {
      const review = "Emma is a comedy about matchmaking.";
      const input = ["title=Emma", "reviewer=reviews.example", "topic=matchmaking", `review=${review}`];
      const output = await home.tenon("workflow", "run", join(examples, "review.yaml"), ...input);
      expect(JSON.parse(output)).toEqual({ passages: [review], shelved: "Emma", memory: expect.any(String) });
    });
  });

  describe.skipIf(lacks("cargo"))("checksum, in Rust with no SDK", () => {
    beforeAll(() => buildAndLink("checksum", "cargo", "build", "--locked"));

    test("hashes a file", async () => {
      const sha256 = createHash("sha256").update("abc").digest("hex");
      expect(await home.call("checksum.sha256", { path: home.write("abc", "abc") })).toEqual({
        sha256,
        bytes: 3,
      });
    });
  });
});
