import { once } from "node:events";
import { request } from "node:http";
import { buffer } from "node:stream/consumers";
import { createClient } from "@connectrpc/connect";
import { createConnectTransport } from "@connectrpc/connect-node";
import { ConsoleService } from "#gen/console";

/** One request with exactly these headers, which fetch would not allow. */
export async function send(
  url: string,
  { method = "GET", headers = {}, body = undefined, path = undefined } = {},
) {
  const opened = request(url, { method, headers, agent: false, ...(path && { path }) });
  const [response] = await once(opened.end(body && JSON.stringify(body)), "response");
  const bytes = await buffer(response);
  return {
    status: response.statusCode,
    headers: response.headers,
    bytes,
    json: () => JSON.parse(`${bytes}`),
  };
}

export async function newLink(broker) {
  const { origin, hash } = new URL((await broker.stub(ConsoleService).createConsoleLink({})).url);
  return { origin, link: hash.replace("#link=", "") };
}

export const signIn = (origin: string, body: object, headers = {}) =>
  send(`${origin}/console/session`, { method: "POST", body, headers });

/** What a browser holds once it has signed in. */
export class Session {
  constructor(
    readonly origin: string,
    readonly headers: Record<string, string>,
  ) {}

  static async begin(origin: string, proof: object) {
    const answer = await signIn(origin, proof);
    if (answer.status !== 200) throw new Error(`${answer.bytes}`);
    const cookie = answer.headers["set-cookie"][0].split(";")[0];
    return new Session(origin, { cookie, "tenon-session": answer.json().secret });
  }

  static async ofOperator(broker) {
    const { origin, link } = await newLink(broker);
    return Session.begin(origin, { link });
  }

  rpc(name = "IdentityService/GetIdentity", body = {}, headers = {}) {
    return send(`${this.origin}/console/rpc/tenon.v1.${name}`, {
      method: "POST",
      body,
      headers: { "content-type": "application/json", ...this.headers, ...headers },
    });
  }

  async status(name?: string, body?: object, headers?: object) {
    return (await this.rpc(name, body, headers)).status;
  }

  stream(method, input = {}) {
    const transport = createConnectTransport({ baseUrl: `${this.origin}/console/rpc`, httpVersion: "1.1" });
    const client = createClient(method.parent, transport);
    return client[method.localName](input, { headers: this.headers })[Symbol.asyncIterator]();
  }

  /** The same secrets, shown to another listener. */
  at(origin: string) {
    const cookie = this.headers.cookie.replace(/\d+=/, `${new URL(origin).port}=`);
    return new Session(origin, { ...this.headers, cookie });
  }
}
