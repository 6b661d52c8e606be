import { afterAll, beforeAll, beforeEach, onTestFinished } from "vitest";
import { LlmService } from "#gen/llm";
import { Channel } from "#sdk/wire/channel";
import { type BrokerOptions, TestBroker } from "../support/broker.js";
import { startModelServer } from "../support/model-server.js";

export const ask = (content: string, more = {}) => ({ messages: [{ role: "user", content }], ...more });

/** One model server and one daemon for a file's tests. */
export function sharedModels(llm = {}, options: BrokerOptions = {}) {
  const shared = {
    server: undefined,
    broker: undefined,
    get llm() {
      return shared.broker.stub(LlmService);
    },
    /** A client's stub, for the current test. */
    as(name: string) {
      const channel = new Channel(shared.broker.address, { as: name });
      onTestFinished(() => channel.close());
      return channel.stub(LlmService);
    },
  };
  beforeAll(async () => {
    shared.server = await startModelServer();
    const config = { ...options.config, llm: { ...shared.server.config, ...llm } };
    shared.broker = new TestBroker({ ...options, config });
    await shared.broker.start();
  });
  beforeEach(() => shared.server.reset());
  afterAll(() => Promise.all([shared.broker.close(), shared.server.close()]));
  return shared;
}
