import { setImmediate as nextTurn } from "node:timers/promises";
import { expect, test } from "vitest";
import { deferred } from "../../../broker/base/waiting.js";
import { Questions } from "../../../plugins/mcp/src/questions.js";

/** Calls that are open at a server which does not say whose its questions are. Each answers with its own name. */
function open(callers: Record<string, string>) {
  const questions = new Questions();
  const ends = Object.entries(callers).map(([name, caller]) => {
    const { promise, resolve } = deferred();
    const elicit = () => nextTurn(JSON.stringify({ action: "accept", content: { name } }));
    const signal = { aborted: false };
    void questions.during({ caller, signal, mounts: { elicit } }, false, () => promise);
    return [name, ({ aborted = false } = {}) => resolve(Object.assign(signal, { aborted }))];
  });
  const ask = () => questions.ask({}, new AbortController().signal);
  return { ask, end: Object.fromEntries(ends) };
}

test("a question goes to the call that is left open", async () => {
  const { ask, end } = open({ first: "client:a", second: "client:b", third: "client:c" });
  const answer = ask();
  end.first();
  end.third();
  expect(await answer).toEqual({ action: "accept", content: { name: "second" } });
});

test("questions that cannot be told apart go to their calls' one caller, and never to one of several", async () => {
  const own = open({ first: "client:a", second: "client:a" });
  const answers = await Promise.all([own.ask(), own.ask()]);
  expect(answers.map(({ content }) => content.name).sort()).toEqual(["first", "second"]);
  const mixed = open({ first: "client:a", second: "client:b" });
  expect(await Promise.all([mixed.ask(), mixed.ask()])).toEqual([
    { action: "decline" },
    { action: "decline" },
  ]);
});

test("a question does not pass to another caller when a call is cancelled", async () => {
  const { ask, end } = open({ first: "client:a", second: "client:b" });
  const answer = ask();
  end.first({ aborted: true });
  expect(await answer).toEqual({ action: "decline" });
});

test("a question outside any call is declined", async () => {
  expect(await open({}).ask()).toEqual({ action: "decline" });
});
