import { execFileSync } from "node:child_process";
import { mkdtempSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createFileRegistry, fromBinary } from "@bufbuild/protobuf";
import { FileDescriptorSetSchema } from "@bufbuild/protobuf/wkt";
import { methodNameOf } from "../../../broker/base/typed/names.js";
import { ROOT } from "../../support/broker.js";
import { rawPlugin } from "../../support/raw-plugins.js";

export function methodOf(service, toolId: string) {
  return service.methods.find(({ name }) => name === methodNameOf(toolId).method);
}

/** What buf makes of a proto file. */
export function compiledByBuf(proto: string, scratchDir: string) {
  const cwd = mkdtempSync(join(scratchDir, "buf-"));
  writeFileSync(join(cwd, "tools.proto"), proto);
  const image = execFileSync(join(ROOT, "node_modules/.bin/buf"), ["build", "--output", "-"], {
    cwd,
    maxBuffer: 2 ** 28,
  });
  return createFileRegistry(fromBinary(FileDescriptorSetSchema, image));
}

/**
 * A plugin with a tool for each entry of `{ name: { input, output, description } }`. A tool with no output schema
 * answers `{ received }`, the text of its input. One with an output schema answers with its input's `json`.
 */
export function schemaPlugin(name: string, tools: Record<string, object>) {
  const script = `
    plugin.tools = {};
    for (const [name, { input, output, ...more }] of Object.entries(JSON.parse(fs.readFileSync("tools.json", "utf8")))) {
      plugin.tools[name] = (given, { inputJson }) => (output ? given.json : { received: inputJson });
      plugin.definitions[name] = { inputSchemaJson: JSON.stringify(input), outputSchemaJson: JSON.stringify(output), ...more };
    }`;
  return { ...rawPlugin(name, script), [`plugins/${name}/tools.json`]: JSON.stringify(tools) };
}
