import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { ROOT, startBroker } from "../support/broker.js";

test("the shelf keeps books across a reload, remembers them, and never writes over a damaged file", async () => {
  const broker = await startBroker({
    config: { limits: { hook_timeout: "20s" }, plugins: { shelf: { config: { yearly_goal: 20 } } } },
  });
  expect(await broker.cli(["plugin", "add", join(ROOT, "plugins/examples/shelf")])).toMatchObject({
    code: 0,
  });
  await broker.call("shelf.add", { title: "Middlemarch", author: "George Eliot" });
  await broker.call("shelf.add", { title: "Persuasion" });
  expect(await broker.call("shelf.add", { title: " PERSUASION " })).toMatchObject({ added: false });
  await broker.call("shelf.finish", { title: "middlemarch", rating: 5 });
  await expect(broker.call("shelf.finish", { title: "Emma", rating: 6 })).rejects.toThrow("/rating");

  expect(await broker.cli(["plugin", "reload", "shelf"])).toMatchObject({ code: 0 });
  const { books } = await broker.call("shelf.list", { status: "finished" });
  expect(books).toMatchObject([{ title: "Middlemarch", rating: 5 }]);
  const list = await broker.cli(["plugin", "run", "shelf", "reading-list", "--all"]);
  expect(list.stdout).toBe("- [x] Middlemarch by George Eliot\n- [ ] Persuasion\n");

  const { results } = await broker.memory.searchMemories({ query: "Eliot" });
  expect(results.map(({ memory }) => memory.record.kind.case).sort()).toEqual(["belief", "episode", "note"]);
  const status = (await broker.admin.getStatus({})).plugins.find(({ name }) => name === "shelf");
  expect(JSON.parse(status.statusJson)).toEqual({ unread: 1, finished_this_year: 1, yearly_goal: 20 });
  expect(status.health).toMatchObject({ healthy: true, message: "2 on the shelf" });

  const file = join(broker.home.dataDir, "shelf/books.json");
  writeFileSync(file, "[{");
  expect((await broker.cli(["plugin", "reload", "shelf"])).stderr).toContain(`Cannot read ${file}`);
  expect(readFileSync(file, "utf8")).toBe("[{");
});
