import { mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { create, fromBinary, toBinary } from "@bufbuild/protobuf";
import { type Hello, PluginBatchSchema, type Registration } from "#gen/plugin";
import type { Home } from "../../base/home/home.js";

export interface Registered {
  readonly hello: Hello;
  readonly registration: Registration;
}

/**
 * What a plugin last said of itself, kept for the daemon's next start. The file is a PluginBatch of the two messages,
 * and then the fingerprint of the code that sent them, so one that was cut short matches no code.
 */
export class LastRegistration {
  readonly #file: string;

  constructor(home: Home, name: string) {
    this.#file = join(home.registrationsDir, name);
  }

  /** Undefined unless that very code has registered. */
  read(fingerprint: string): Registered | undefined {
    try {
      const bytes = readFileSync(this.#file);
      if (bytes.subarray(-fingerprint.length).toString() !== fingerprint) return undefined;
      const { messages } = fromBinary(PluginBatchSchema, bytes.subarray(0, -fingerprint.length));
      const [hello, registration] = messages.map(({ body }) => body);
      if (hello?.case !== "hello" || registration?.case !== "registration") return undefined;
      return { hello: hello.value, registration: registration.value };
    } catch {
      // Starting the plugin makes it again.
      return undefined;
    }
  }

  write(fingerprint: string, { hello, registration }: Registered): void {
    const batch = create(PluginBatchSchema, {
      messages: [
        { body: { case: "hello", value: hello } },
        { body: { case: "registration", value: registration } },
      ],
    });
    const draft = `${this.#file}.new`;
    mkdirSync(dirname(draft), { recursive: true, mode: 0o700 });
    writeFileSync(draft, Buffer.concat([toBinary(PluginBatchSchema, batch), Buffer.from(fingerprint)]));
    renameSync(draft, this.#file);
  }

  remove(): void {
    rmSync(this.#file, { force: true });
  }
}
