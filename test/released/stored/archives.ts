import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { ArchiveService } from "#gen/archive";
import { SearchService } from "#gen/search";
import { Home } from "../home.js";
import { TODAYS_COMMAND } from "../releases.js";
import { kind, MAIN, some } from "./kind.js";

/** The header is left out, because the format's version may grow. */
function linesIn(text: string): { type: string }[] {
  const [_header, ...lines] = text.trimEnd().split("\n");
  return some(lines.map((line) => JSON.parse(line)));
}

async function exported(home: Home) {
  const parts: Uint8Array[] = [];
  for await (const { data } of home.stub(ArchiveService).exportStack({})) parts.push(data);
  return linesIn(Buffer.concat(parts).toString());
}

async function emptyHomeBeside(home: Home): Promise<Home> {
  const other = await Home.of(home.release);
  onTestFinished(() => other.close());
  other.env.TENON_NO_BUILTINS = "1";
  return other;
}

/** An export also shows what no other RPC does: each change to a relationship, and each document's bytes. */
export const exportFile = kind({
  name: "an export",
  since: "0.1.0",
  async fill({ home }) {
    await home.tenon("memory", "export", "export.jsonl");
    return join(home.dir, "export.jsonl");
  },
  read: ({ home }) => exported(home),
  tests: {
    async "it imports whole into a new home"(scene, file) {
      const home = await emptyHomeBeside(scene.home);
      const database = scene.newDatabase();
      if (database) home.env.TENON_DATABASE = database;
      await home.start("today's");
      await home.run(TODAYS_COMMAND, ["memory", "import", file, "--trust-raises", "accept"]);
      expect(await exported(home)).toMatchObject(linesIn(readFileSync(file, "utf8")));
    },
  },
});

export const backup = kind({
  name: "a backup",
  since: "0.1.0",
  only: "SQLite",
  async fill({ home }) {
    await home.tenon("memory", "backup", "backup.db");
    return { file: join(home.dir, "backup.db"), lines: await exported(home) };
  },
  tests: {
    async "it is restored by copying it into a new home"(scene, { file, lines }) {
      const home = await emptyHomeBeside(scene.home);
      cpSync(file, join(home.root, "tenon.db"));
      await home.start("today's");
      expect(await exported(home)).toMatchObject(lines);
      const { hits } = await home
        .stub(SearchService)
        .search({ query: "Bergen", corpora: ["nodes"], stackId: MAIN });
      expect(hits).toMatchObject([{ content: "Bergen" }]);
    },
  },
});
