import { type PluginBatch, PluginProtocol } from "#gen/plugin";
import { type Implementation, implement } from "../service.js";

export function pluginProtocol(): Implementation {
  return implement(PluginProtocol, {
    attach: (stream, { link }, send) =>
      new Promise((resolve, reject) => {
        if (!link) throw new Error("A plugin's token always has a link");
        link.attach({
          send(messages) {
            const caughtUp = send({ messages });
            return send.isBehind() ? caughtUp : undefined;
          },
          end: (error) => (error ? reject(error) : resolve()),
        });
        stream.on("data", ({ messages }: PluginBatch) => {
          for (const message of messages) link.receive(message);
        });
        stream.once("end", () => link.detach()).once("cancelled", () => link.detach());
      }),
  });
}
