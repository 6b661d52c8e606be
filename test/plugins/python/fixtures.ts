// Python plugins and packages that install without a registry.
import { execFileSync } from "node:child_process";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { TestBroker, writeFiles } from "../../support/broker.js";

const INFO = (expression) => `{"value": ${expression}, "prefix": sys.prefix}`;

/** A module whose class Main has one tool, NAME.info, that gives an expression's value and its environment. */
export const classModule = (name, expression = "None", prelude = "") => `import sys
from kernle.protocols import ToolDefinition
${prelude}

class Main:
    name = "${name}"
    version = "1.0.0"
    protocol_version = 1
    description = ""

    def activate(self, context):
        pass

    def register_tools(self):
        return [ToolDefinition("info", "Info", {"type": "object"}, lambda arguments: ${INFO(expression)})]
`;

/** The same tool as a *_plugin.py. */
export const toolFile = (name, expression = "None", prelude = "") => `import sys
${prelude}

class Info:
    tool_id = "${name}.info"
    category = "test"
    name = "Info"
    description = "Info"
    input_schema = {"type": "object"}

    async def execute(self, inputs, context):
        return ${INFO(expression)}
`;

/** The files of an installed package, below its site folder. */
export const packageFiles = (name, version, files, entryPoints = "") => ({
  ...files,
  [`${name}-${version}.dist-info/METADATA`]: `Metadata-Version: 2.1\nName: ${name}\nVersion: ${version}\n`,
  [`${name}-${version}.dist-info/WHEEL`]: "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
  [`${name}-${version}.dist-info/RECORD`]: "",
  [`${name}-${version}.dist-info/entry_points.txt`]: entryPoints,
});

/** Puts a wheel into `dir`/wheels. */
export function makeWheel(dir, name, version, files, entryPoints = "") {
  const source = join(dir, "unpacked", `${name}-${version}`);
  const contents = packageFiles(name, version, files, entryPoints);
  const wheel = join(dir, "wheels", `${name}-${version}-py3-none-any.whl`);
  writeFiles(source, contents);
  mkdirSync(join(dir, "wheels"), { recursive: true });
  const top = new Set(Object.keys(contents).map((path) => path.split("/")[0]));
  execFileSync("python3", ["-m", "zipfile", "-c", wheel, ...top], { cwd: source });
  return wheel;
}

/** A project with code in src/, whose own build backend hands out a wheel that points there. */
export function writeProject(dir, name, { pyproject = "", entryPoints = "", files = {} }) {
  const wheel = makeWheel(
    join(dir, "backend"),
    name,
    "1.0",
    { [`${name}.pth`]: join(dir, "src") },
    entryPoints,
  );
  writeFiles(dir, {
    "pyproject.toml": `[build-system]\nrequires = []\nbuild-backend = "ready"\nbackend-path = ["backend"]\n${pyproject}`,
    "backend/ready.py": `import os, shutil
def build_editable(directory, *args, **kwargs):
    return os.path.basename(shutil.copy(${JSON.stringify(wheel)}, directory))
build_wheel = build_editable
`,
    ...files,
  });
  return dir;
}

/** Fills the shared cache, for daemons whose pip may not reach a registry. */
export async function prepareBase() {
  const broker = new TestBroker({ files: { "plugins/first_plugin.py": toolFile("first") } });
  await broker.start().finally(() => broker.close());
}
