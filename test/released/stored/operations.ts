import { expect } from "vitest";
import { OperationService } from "#gen/operations";
import { TokenService } from "#gen/tokens";
import type { ChannelOptions } from "#sdk/wire/channel";
import type { Home } from "../home.js";
import { BUSY, EXACT_JSON, kind, PRIVATE, some } from "./kind.js";

/** `limits.max_running_operations` in the home's config.yaml. */
export const SLOTS = 12;
const DAY_MS = 86_400_000;

async function queue(home: Home, tool: string, input: object, options = {}, caller?: ChannelOptions) {
  const request = { tool, inputJson: JSON.stringify(input), ...options };
  return (await home.stub(OperationService, caller).queueOperation(request)).id;
}

/** Waits for an operation's end, and gives it with its output parsed. */
export async function ended(home: Home, id: string) {
  const operation = await home.stub(OperationService).waitOperation({ id });
  return { ...operation, output: JSON.parse(operation.outputJson || "null") };
}

export const endedOperations = kind({
  name: "operations that have ended or are not yet due",
  since: "0.1.0",
  async fill({ home }) {
    const options = { inputJson: EXACT_JSON, priority: -3, timeoutMs: 60_000, stackId: PRIVATE };
    const ids = {
      succeeded: await queue(home, "probe.echo", {}, options, { as: "writer" }),
      failed: await queue(home, "probe.fail", {}, { retries: 1 }),
      cancelled: await queue(home, "probe.echo", {}, { delayMs: DAY_MS }),
    };
    await home.stub(OperationService).cancelOperation({ id: ids.cancelled });
    for (const [state, id] of Object.entries(ids)) expect(await ended(home, id)).toMatchObject({ state });
    return { ...ids, delayed: await queue(home, "probe.echo", {}, { delayMs: DAY_MS }) };
  },
  read: async ({ home }, ids) => ({
    each: await Promise.all(Object.values(ids).map((id) => home.stub(OperationService).getOperation({ id }))),
    ofOneOwner: some((await home.stub(OperationService, { as: "writer" }).listOperations({})).operations),
  }),
  tests: {
    async "another client still cannot see one"({ home }, { succeeded }) {
      const seen = home.stub(OperationService, { as: "stranger" }).getOperation({ id: succeeded });
      await expect(seen).rejects.toMatchObject({ reason: "OPERATION_NOT_FOUND" });
    },
    async "a delayed one still waits, and can be cancelled"({ home }, { delayed }) {
      await home.stub(OperationService).cancelOperation({ id: delayed });
      expect(await ended(home, delayed)).toMatchObject({ state: "cancelled", attempts: 0 });
    },
  },
});

export const unfinishedOperations = kind({
  name: "operations that were running or queued",
  since: "0.1.0",
  async fill({ home }) {
    const begin = async (tool: string, label: string, options = {}) => {
      const id = await queue(home, tool, { label }, options);
      await home.call("probe.began", { label });
      return id;
    };
    const running = {
      idempotent: await begin("probe.hold_idempotent", "idempotent"),
      retried: await begin("probe.hold", "retried", { retries: 1 }),
      unsafe: await begin("probe.hold", "unsafe"),
    };
    // These take the remaining slots, so that what follows stays in the queue.
    for (let slot = 0; slot < SLOTS; slot++) await queue(home, "probe.hold_idempotent", { label: "filler" });

    const tokenOf = async (name: string) => ({
      token: (await home.stub(TokenService).createToken({ name, stackIds: [BUSY] })).value,
    });
    const byPlugin = await home.call("probe.queue", { tool: "probe.mark", input: { label: "plugin's" } });
    const queued = {
      operators: await queue(home, "probe.mark", { label: "queued" }, { stackId: BUSY, thinkingMode: "low" }),
      clients: await queue(home, "probe.mark", { label: "client's" }, {}, { as: "courier" }),
      plugins: String(byPlugin.id),
      tokens: await queue(home, "probe.peek", {}, {}, await tokenOf("porter")),
      delayed: await queue(home, "probe.echo", {}, { delayMs: DAY_MS }, await tokenOf("leaver")),
    };
    for (const id of Object.values(queued)) {
      expect(await home.stub(OperationService).getOperation({ id })).toMatchObject({ state: "queued" });
    }
    return { running, queued };
  },
  tests: {
    async "one that may be repeated runs again"({ home }, { running }) {
      for (const id of [running.idempotent, running.retried]) {
        expect(await ended(home, id)).toMatchObject({
          state: "succeeded",
          attempts: 2,
          output: { calls: 2 },
        });
      }
    },
    async "one that may not be repeated fails"({ home }, { running }) {
      const failure = { reason: "INTERRUPTED", mayHaveRun: true };
      expect(await ended(home, running.unsafe)).toMatchObject({ state: "failed", attempts: 1, failure });
    },
    async "a queued one runs once, as its owner and with its options"({ home }, { queued }) {
      const outputs = [queued.operators, queued.clients, queued.plugins].map((id) => ended(home, id));
      expect(await Promise.all(outputs)).toMatchObject([
        { output: { calls: 1, caller: "operator", stackId: BUSY, thinkingMode: "low" } },
        { output: { calls: 1, caller: "client:courier" } },
        { output: { calls: 1, caller: "plugin:probe" } },
      ]);
    },
    async "a token's is still held to its stacks"({ home }, { queued }) {
      expect((await ended(home, queued.tokens)).output).toEqual({ refused: "STACK_FORBIDDEN" });
    },
    async "a token's still fails when the token is revoked"({ home }, { queued }) {
      await home.stub(TokenService).revokeTokens({ idOrName: "leaver" });
      expect(await ended(home, queued.delayed)).toMatchObject({ failure: { reason: "BAD_TOKEN" } });
    },
  },
});
