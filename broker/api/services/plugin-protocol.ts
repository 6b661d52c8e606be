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
        let receiving: Promise<void> | undefined;
        stream.on("data", ({ messages }: PluginBatch) => {
          receiving = link.receive(messages);
          if (!receiving) return;
          stream.pause();
          receiving.then(() => stream.resume(), reject);
        });
        const detach = (): void => link.detach();
        stream
          .once("end", () => (receiving ? receiving.then(detach, detach) : detach()))
          .once("cancelled", detach);
      }),
  });
}
