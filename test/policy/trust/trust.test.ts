import { expect, test } from "vitest";
import { Code } from "#sdk/errors";
import { note, openMemory, record, refusedPaths, scratchDatabase } from "../../support/memory.js";

test("an assessment changes one domain, and keeps its evidence, author and history", async () => {
  const { plugin, store } = await openMemory();
  const judge = plugin("judge");
  await judge.setTrust({ entity: "ada", score: 0.4 });
  await judge.setTrust({ entity: "ada", domain: "maths", score: 0.9, evidence: "proofs" });
  const { id } = await judge.setTrust({ entity: "ada", score: 0 });
  expect((await judge.getTrust({ entity: "ada" })).assessments).toMatchObject([
    { id, domain: "general", score: 0, source: "plugin:judge" },
    { domain: "maths", score: 0.9, evidence: "proofs" },
  ]);
  expect((await judge.getTrust({ entity: "ada", domain: "maths" })).assessments).toHaveLength(1);
  expect(await store.read((db) => db("assessments").orderBy("sequence").pluck("score"))).toEqual([
    0.4, 0.9, 0,
  ]);
});

test("a principal's trust is its domain's, else general, else 0.5, and outlives the process", async () => {
  const file = scratchDatabase();
  const { operator, trust, activate } = await openMemory(file);
  await activate("");
  const seen = [];
  const scores = (from) => [from.scoreOf("plugin:a", "wallet"), from.scoreOf("plugin:a", "other")];
  const stop = trust.onChange(() => seen.push(scores(trust)));
  await operator.setTrust({ entity: "plugin:a", domain: "wallet", score: 0.9 });
  await operator.setTrust({ entity: "plugin:a", score: 0 });
  await operator.setTrust({ entity: "plugin:a", score: 0.2 });
  expect(seen).toEqual([
    [0.9, 0.5],
    [0, 0],
    [0.9, 0.2],
  ]);
  stop();
  await Promise.all([0.6, 0.7, 0.8].map((score) => operator.setTrust({ entity: "plugin:a", score })));
  expect(seen).toHaveLength(3);
  expect(scores(trust)).toEqual([0.9, 0.8]);
  expect(scores((await openMemory(file)).trust)).toEqual([0.9, 0.8]);
  expect(trust.scoreOf("operator", "wallet")).toBe(1);
});

test("only the operator assesses principals", async () => {
  const { plugin, client, trust } = await openMemory();
  for (const writer of [plugin("a"), client("a")]) {
    for (const entity of ["plugin:a", "client:a", "operator", "Plugin:a"]) {
      await expect(writer.setTrust({ entity, score: 1 })).rejects.toMatchObject({
        code: Code.PermissionDenied,
      });
    }
  }
  expect(trust.scoreOf("plugin:a", "general")).toBe(0.5);
});

test("a distrusted principal cannot write, and what it wrote is hidden until it is trusted again", async () => {
  const { plugin, operator } = await openMemory();
  const bad = plugin("bad");
  await plugin("good").setTrust({ entity: "ada", score: 0.9 });
  await bad.setTrust({ entity: "ada", score: 0.1 });
  await bad.write(record("goal", { title: "mischief" }));
  const visible = async () => [
    (await operator.getTrust({ entity: "ada" })).assessments[0].score,
    (await operator.getGoals()).goals.length,
    await operator.find("mischief"),
  ];
  await operator.setTrust({ entity: "plugin:bad", score: 0.29 });
  expect(await visible()).toEqual([0.9, 0, []]);
  await expect(bad.write(note("x"))).rejects.toMatchObject({ reason: "TRUST_TOO_LOW" });
  await expect(bad.setTrust({ entity: "ada", score: 0 })).rejects.toMatchObject({ reason: "TRUST_TOO_LOW" });
  await operator.setTrust({ entity: "plugin:bad", domain: "memory", score: 0.3 });
  expect(await visible()).toEqual([0.1, 1, ["mischief"]]);
});

test("a bad assessment is refused by field, as is a misspelling that would have no effect", async () => {
  const { operator } = await openMemory();
  const cases = [
    [{ entity: "" }, ["/entity", "/score"]],
    [{ entity: "ada", score: 1.01, evidence: "x".repeat(65_537) }, ["/evidence", "/score"]],
    [{ entity: "operator", score: 0 }, ["/entity"]],
    [{ entity: "plugin:Scraper", score: 0 }, ["/entity"]],
    [{ entity: "Plugin:scraper", domain: "General", score: 0 }, ["/entity", "/domain"]],
  ];
  for (const [request, paths] of cases) expect(await refusedPaths(operator.setTrust(request))).toEqual(paths);
});
