import { durationFromMs } from "@bufbuild/protobuf/wkt";
import { onTestFinished } from "vitest";
import { MemoryService } from "#gen/memory";
import { OperationService } from "#gen/operations";
import { StackService } from "#gen/stacks";
import { TokenService } from "#gen/tokens";
import { ToolService } from "#gen/tools";
import { Code } from "#sdk/errors";
import { Channel } from "#sdk/wire/channel";
import { TestBroker } from "../../support/broker.js";

/** `hold` runs until it is cancelled, `held` counts those that still do, and `leave` leaves one behind. */
const plugin = (name) => `
import { definePlugin } from "tenon-sdk";
let held = 0;
export default definePlugin({
  name: "${name}",
  version: "1.0.0",
  tools: {
    who: { run: (_, { caller, stackId }) => ({ caller, stackId }) },
    relay: { run: ({ tool, stackId }, { tools }) => tools.call(tool, {}, { stackId }) },
    leave: {
      run: (_, { tools }) => new Promise((resolve) => {
        tools.call("deputy.hold", {}, { onProgress: () => resolve({}) }).catch(() => {});
      }),
    },
    held: { run: () => ({ held }) },
    hold: {
      run: (_, { signal, progress }) => new Promise((resolve) => {
        held++;
        progress(1);
        signal.addEventListener("abort", () => { held--; resolve({}); });
      }),
    },
  },
});`;

/** With the stacks home, which is active, work and lab. The plugin deputy acts as its caller, and own does not. */
export class BrokerWithStacks extends TestBroker {
  constructor(options = {}) {
    super({
      ...options,
      files: { "plugins/deputy_plugin.js": plugin("deputy"), "plugins/own_plugin.js": plugin("own") },
      config: { plugins: { deputy: { act_as_caller: true }, own: { permissions: ["tools.call"] } } },
    });
  }

  async setUp() {
    await this.start();
    for (const id of ["home", "work", "lab"]) await this.stub(StackService).createStack({ id });
    await this.stub(StackService).useStack({ id: "home" });
  }
}

export function connect(address, options) {
  const channel = new Channel(address, options);
  onTestFinished(() => channel.close());
  const tools = channel.stub(ToolService);
  return {
    stub: (service) => channel.stub(service),
    tools,
    memory: channel.stub(MemoryService),
    operations: channel.stub(OperationService),
    call: async (tool, input = {}, request = {}) =>
      JSON.parse((await tools.callTool({ tool, inputJson: JSON.stringify(input), ...request })).outputJson),
  };
}

/** Makes a token, and connects with it. */
export async function holder(broker, name, { lifetimeMs = undefined, ...limits } = {}) {
  const tokens = broker.stub(TokenService);
  const lifetime = lifetimeMs && durationFromMs(lifetimeMs);
  const { token, value } = await tokens.createToken({ name, lifetime, ...limits });
  const revoke = () => tokens.revokeTokens({ idOrName: token.id });
  return { id: token.id, value, revoke, ...connect(broker.address, { token: value }) };
}

export const BAD_TOKEN = { code: Code.Unauthenticated, reason: "BAD_TOKEN" };
export const NOT_PERMITTED = { code: Code.PermissionDenied, reason: "PERMISSION_MISSING" };
export const STACK_FORBIDDEN = { code: Code.PermissionDenied, reason: "STACK_FORBIDDEN" };
