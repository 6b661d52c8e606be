import { MountService } from "../gen/tenon/v1/mounts_pb.js";
import type { Scope } from "./scope.js";

/** What the MCP adapter asks of the broker. It is no part of the SDK's public interface. */
export class Mounts {
  readonly #scope: Scope;

  constructor(scope: Scope) {
    this.#scope = scope;
  }

  async accessToken(serverUrl: string, rejectedToken?: string): Promise<string> {
    const mounts = this.#scope.stub(MountService);
    return (await mounts.getAccessToken({ serverUrl, rejectedToken }, this.#scope.rpc())).accessToken;
  }

  async elicit(name: string, requestJson: string, signal: AbortSignal): Promise<string> {
    const mounts = this.#scope.stub(MountService);
    return (await mounts.elicit({ name, requestJson }, this.#scope.rpc({ signal }))).resultJson;
  }
}
