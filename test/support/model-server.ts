import { createHash } from "node:crypto";
import { EventEmitter, once } from "node:events";
import { createServer, type IncomingHttpHeaders } from "node:http";
import { json } from "node:stream/consumers";

export const DIMENSIONS = 64;

/** The words of a group embed alike, so that a search by meaning finds what one by keyword cannot. */
const RELATED = [
  "cat kitten feline",
  "dog puppy canine hound",
  "car automobile vehicle",
  "sea ocean",
  "doctor physician",
  "money cash currency",
].map((group) => group.split(" "));

/** A text is a chat's content. */
type Reply = string | Script;

interface Script {
  content?: string;
  finishReason?: string;
  status?: number;
  headers?: Record<string, string>;
  /** In place of the usual body. A text is sent as it is. */
  body?: unknown;
  /** Answers once this has settled. */
  after?: Promise<unknown>;
  /** Never answer; send half of the body and stall; or drop the connection. */
  fault?: "hang" | "stall" | "drop";
}

interface ModelRequest {
  kind: "chat" | "embeddings";
  headers: IncomingHttpHeaders;
  body;
  /** Settles when it was answered, or the broker gave up. */
  closed: Promise<{ wasAnswered: boolean }>;
}

/** A unit vector that depends only on the text's words. */
export function embeddingOf(text: string, dimensions = DIMENSIONS) {
  const sum = new Array(dimensions).fill(0);
  for (const word of text.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [""]) {
    const singular = word.replace(/s$/, "");
    const meaning = RELATED.find((group) => group.includes(singular))?.[0] ?? singular;
    const bytes = createHash("shake256", { outputLength: dimensions }).update(meaning).digest();
    for (const [index, byte] of bytes.entries()) sum[index] += byte - 127.5;
  }
  const length = Math.hypot(...sum);
  return sum.map((part) => part / length);
}

/** A server on loopback that speaks the OpenAI wire format. A word is a token. */
export async function startModelServer({ dimensions = DIMENSIONS } = {}) {
  const requests: ModelRequest[] = [];
  const scripted: Record<ModelRequest["kind"], Reply[]> = { chat: [], embeddings: [] };
  const arrivals = new EventEmitter();
  const server = createServer(async (incoming, response) => {
    const kind = { "/v1/chat/completions": "chat", "/v1/embeddings": "embeddings" }[incoming.url];
    const body = await json(incoming).catch(() => undefined);
    if (!kind || !body) return response.writeHead(404).end("Not found");
    const closed = once(response, "close").then(() => ({ wasAnswered: response.writableEnded }));
    const request = { kind, headers: incoming.headers, body, closed };
    requests.push(request);
    arrivals.emit("request");
    const reply = scripted[kind].shift() ?? (await model.respond?.(request)) ?? {};
    const script: Script = typeof reply === "string" ? { content: reply } : reply;
    await script.after;
    if (script.fault === "hang") return;
    if (script.fault === "drop") return response.destroy();
    const { status = 200, headers } = script;
    const usual = () => {
      if (status !== 200) return { error: { message: `Scripted failure ${status}` } };
      return kind === "chat" ? completion(body, script, model.contextTokens) : embeddings(body, dimensions);
    };
    const answer = "body" in script ? script.body : usual();
    const text = typeof answer === "string" ? answer : JSON.stringify(answer);
    response.writeHead(status, { "content-type": "application/json", ...headers });
    return script.fault === "stall" ? response.write(text.slice(0, text.length / 2)) : response.end(text);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${server.address().port}/v1`;

  const model = {
    url,
    /** The `llm` section of config.yaml. */
    config: { base_url: url, chat_model: "test-chat", embedding_model: "test-embedding" },
    requests,
    /** Answers what is not scripted. If it gives nothing, a chat gets "echo: " and its last message. */
    respond: undefined as ((request: ModelRequest) => Reply | undefined | Promise<Reply>) | undefined,
    /** Like Ollama, it reads no more of a prompt than this, and shows that only in `prompt_tokens`. */
    contextTokens: Infinity,
    /** Scripts the next chats, one reply each. */
    reply: (...replies: Reply[]) => void scripted.chat.push(...replies),
    /** Scripts the next requests for embeddings. */
    replyToEmbeddings: (...replies: Script[]) => void scripted.embeddings.push(...replies),
    /** Settles once there have been this many requests, with the last of them. */
    async received(count: number) {
      while (requests.length < count) await once(arrivals, "request");
      return requests[count - 1];
    },
    /** Forgets the requests and the scripts. */
    reset() {
      for (const list of [requests, scripted.chat, scripted.embeddings]) list.length = 0;
      model.respond = undefined;
      model.contextTokens = Infinity;
    },
    async close() {
      server.close().closeAllConnections();
      await once(server, "close");
    },
  };
  return model;
}

function completion({ model, messages }, script: Script, contextTokens: number) {
  const { content = `echo: ${messages.at(-1).content}`, finishReason = "stop" } = script;
  const asked = Math.min(contextTokens, countWords(messages.map((message) => message.content)));
  const answered = countWords([content]);
  return {
    object: "chat.completion",
    model,
    choices: [{ index: 0, message: { role: "assistant", content }, finish_reason: finishReason }],
    usage: { prompt_tokens: asked, completion_tokens: answered, total_tokens: asked + answered },
  };
}

function embeddings({ model, input }, dimensions: number) {
  const texts = [input].flat();
  return {
    object: "list",
    model,
    data: texts.map((text, index) => ({
      object: "embedding",
      index,
      embedding: embeddingOf(text, dimensions),
    })),
    usage: { prompt_tokens: countWords(texts), total_tokens: countWords(texts) },
  };
}

function countWords(texts: string[]) {
  return texts.join(" ").match(/\S+/g)?.length ?? 0;
}
