import { once } from "node:events";
import { request } from "node:http";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { TokenService } from "#gen/tokens";
import { type BrokerOptions, TestBroker } from "../../support/broker.js";
import { WebChannel } from "../../support/web-channel.js";

/** A daemon with --http-listen. */
export class ApiBroker extends TestBroker {
  url: string;

  constructor(options: BrokerOptions = {}) {
    super({ ...options, args: ["--http-listen", "127.0.0.1:0"] });
  }

  async start() {
    await super.start();
    this.url = (await this.admin.getStatus({})).httpUrl;
    return this;
  }

  async token(name: string, more = {}) {
    return (await this.stub(TokenService).createToken({ name, ...more })).value;
  }

  /** A request whose body is yet to be sent. */
  open(path: string, { token = "", method = "POST", headers = {} } = {}) {
    const authorization = token && { authorization: `Bearer ${token}` };
    const opened = request(this.url + path, {
      method,
      headers: { ...authorization, ...headers },
      agent: false,
    });
    onTestFinished(() => void opened.destroy());
    return opened.on("error", () => {});
  }

  async send(path: string, body: string | Buffer | undefined, options = {}) {
    const [response] = await once(this.open(path, options).end(body), "response");
    const answer = await text(response);
    return {
      status: response.statusCode,
      headers: response.headers,
      text: answer,
      json: () => JSON.parse(answer),
    };
  }

  web(protocol: string, token: string) {
    const channel = new WebChannel(this.url, { protocol, token });
    onTestFinished(() => channel.close());
    return channel;
  }
}
