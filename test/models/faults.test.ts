import { describe, expect, test } from "vitest";
import { Code } from "#sdk/errors";
import { deferred } from "../../broker/base/waiting.js";
import { ask, sharedModels } from "./setup.js";

const KEY = "sk-never-shown";
const NOW = { "retry-after": "0" };

describe("with one slot", () => {
  const models = sharedModels(
    { concurrency: 1, retries: 1, api_key: { env: "MODEL_KEY" } },
    {
      env: { MODEL_KEY: KEY },
      config: { log_level: "trace", limits: { max_waiting_calls: 1, max_payload_bytes: 100_000 } },
    },
  );

  test.each([
    [{ status: 429, headers: NOW }, 2, "MODEL_RATE_LIMITED", "HTTP 429: Scripted failure"],
    [{ status: 429, headers: { "retry-after": "3600" } }, 1, "MODEL_RATE_LIMITED", "a wait of 3600 s"],
    [
      { status: 503, headers: { "retry-after": "Fri, 01 Jan 2100 00:00:00 GMT" } },
      1,
      "MODEL_SERVER_ERROR",
      "a wait of",
    ],
    [{ status: 502, headers: NOW, body: `<h1>\n${KEY}</h1>` }, 2, "MODEL_SERVER_ERROR", "<h1> [key]</h1>"],
    [
      { status: 400, body: { error: { message: `Too long for ${KEY}` } } },
      1,
      "MODEL_REQUEST_REFUSED",
      "Too long",
    ],
    [
      { status: 401, body: { error: { message: "Wrong: sk-never***" } } },
      1,
      "MODEL_ACCESS_DENIED",
      "llm.api_key",
    ],
    [
      { status: 400, body: { object: "error", message: `Over ${KEY}`, code: 400 } },
      1,
      "MODEL_REQUEST_REFUSED",
      "HTTP 400: Over [key])",
    ],
    [
      { status: 404, body: { error: "model not pulled" } },
      1,
      "MODEL_NOT_FOUND",
      "HTTP 404: model not pulled)",
    ],
    [
      { status: 422, body: { detail: [{ msg: "Field required" }] } },
      1,
      "MODEL_REQUEST_REFUSED",
      "Field required",
    ],
    [
      { status: 400, body: [{ error: { message: "Listed" } }] },
      1,
      "MODEL_REQUEST_REFUSED",
      "HTTP 400: Listed)",
    ],
    [{ status: 400, body: { why: "Odd" } }, 1, "MODEL_REQUEST_REFUSED", '{"why":"Odd"}'],
    [{ status: 400, body: "" }, 1, "MODEL_REQUEST_REFUSED", "(HTTP 400)"],
    [
      { body: { error: { message: `No provider for ${KEY}` } } },
      1,
      "MODEL_BAD_RESPONSE",
      "No provider for [key]",
    ],
    [
      { status: 429, body: { error: { message: "No credits", type: "insufficient_quota", code: null } } },
      1,
      "MODEL_QUOTA_EXCEEDED",
      "HTTP 429: No credits",
    ],
    [{ status: 402 }, 1, "MODEL_QUOTA_EXCEEDED", "billing"],
    [{ status: 404 }, 1, "MODEL_NOT_FOUND", "llm.chat_model"],
    [{ status: 307, headers: { location: "/v1/embeddings" } }, 1, "MODEL_NOT_FOUND", "llm.base_url"],
    [{ fault: "drop" }, 2, "MODEL_UNREACHABLE", "llm.base_url"],
    [{ body: `{${KEY}` }, 1, "MODEL_BAD_RESPONSE", "not JSON"],
    [{ body: "" }, 1, "MODEL_BAD_RESPONSE", "not JSON"],
    [{ body: null }, 1, "MODEL_BAD_RESPONSE", "choices[0].message.content"],
    [
      { body: { choices: [{ message: { content: 5 } }] } },
      1,
      "MODEL_BAD_RESPONSE",
      "choices[0].message.content",
    ],
    [{ content: "x".repeat(200_000) }, 1, "MODEL_BAD_RESPONSE", "max_payload_bytes"],
  ])("fault %# fails clearly, shows no key and frees the slot", async (script, attempts, reason, message) => {
    models.server.reply(...new Array(attempts).fill(script));
    const error = await models.llm.chat(ask("x")).catch((thrown) => thrown);
    expect(error).toMatchObject({ reason, message: expect.stringContaining(message) });
    expect(models.server.requests).toHaveLength(attempts);
    expect(JSON.stringify([error, error.message, models.broker.log])).not.toContain("sk-never");
    expect((await models.llm.chat(ask("next"))).content).toBe("echo: next");
  });

  test("a retry waits for as long as the server asks", async () => {
    const times = [];
    models.server.respond = () =>
      times.push(performance.now()) === 1 ? { status: 429, headers: { "retry-after-ms": "700" } } : "at last";
    expect((await models.llm.chat(ask("x"))).content).toBe("at last");
    expect(times[1] - times[0]).toBeGreaterThan(690);
  });

  test("requests wait their turn, up to the limit", async () => {
    const gate = deferred();
    models.server.reply({ after: gate.promise });
    const first = models.llm.chat(ask("first"));
    await models.server.received(1);
    const others = ["a", "b"].map((text) => models.llm.chat(ask(text)).catch((error) => error));
    expect(await Promise.race(others)).toMatchObject({ code: Code.ResourceExhausted, reason: "MODEL_BUSY" });
    expect(models.server.requests).toHaveLength(1);
    gate.resolve(undefined);
    await Promise.all([first, ...others]);
    expect(models.server.requests).toHaveLength(2);
  });

  test.each([{ fault: "hang" }, { fault: "stall" }, { status: 429, headers: { "retry-after": "100" } }])(
    "cancelling at %j closes the request and frees the slot",
    async (script) => {
      models.server.reply(script);
      const cancel = new AbortController();
      const chat = models.llm.chat(ask("x"), { signal: cancel.signal }).catch((error) => error);
      const { closed } = await models.server.received(1);
      if (script.status) await closed;
      cancel.abort();
      await Promise.all([chat, closed]);
      expect((await models.llm.chat(ask("next"))).content).toBe("echo: next");
      expect(models.server.requests).toHaveLength(2);
    },
  );

  test("a request that hangs does not keep the daemon from stopping", async () => {
    models.server.reply({ fault: "hang" });
    const chat = models.llm.chat(ask("x")).catch((error) => error);
    await models.server.received(1);
    expect(await models.broker.stop()).toBe(0);
    expect(await chat).toBeInstanceOf(Error);
  });
});

describe("a slow server", () => {
  const models = sharedModels({ concurrency: 1, timeout: "500ms" });

  test.each(["hang", "stall"])("that does %s is given up on, and frees the slot", async (fault) => {
    models.server.reply({ fault });
    await expect(models.llm.chat(ask("x"))).rejects.toMatchObject({
      code: Code.DeadlineExceeded,
      message: expect.stringContaining("500 ms (llm.timeout)"),
    });
    models.server.reset();
    await expect.poll(async () => (await models.llm.chat(ask("next"))).content).toBe("echo: next");
  });
});
