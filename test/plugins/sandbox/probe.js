// A plugin that tries what it is asked to, and answers "ok" or the error's code.
import { once } from "node:events";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { connect } from "node:net";
import { definePlugin, tool } from "tenon-sdk";
import { z } from "zod";

const attempt = (act) =>
  tool({
    description: "Try one thing",
    input: z.object({ target: z.any() }),
    async run({ target }) {
      try {
        return { outcome: (await act(target)) ?? "ok" };
      } catch (error) {
        return { outcome: error.code };
      }
    },
  });

process.on("SIGTERM", () => writeFileSync(`${process.env.HOME}/terminated`, ""));

export default definePlugin({
  name: process.env.NAME ?? "single",
  version: "1.0.0",
  tools: {
    read: attempt((path) => void readFileSync(path)),
    write: attempt((path) => writeFileSync(path, "")),
    list: attempt((path) => readdirSync(path)),
    connect: attempt(async (target) => {
      const socket = connect(target);
      await once(socket, "connect");
      socket.destroy();
    }),
    exit: attempt((code) => process.exit(code)),
  },
  deactivate: () => writeFileSync(`${process.env.HOME}/deactivated`, ""),
});
