// Offers programs as tools. The broker runs it for each manifest with a `tools` section.
import { Code, definePlugin, type Plugin, type PluginContext } from "tenon-sdk";
import { diagnose } from "./diagnose.js";
import { settingsOf } from "./settings.js";
import { failure, programTool } from "./tool.js";

function runner(identityJson: string | undefined): Plugin {
  if (!identityJson) throw new Error("TENON_PROGRAMS is not set. Use this through `tools` in a plugin.yaml");
  const { name, version }: { name: string; version: string } = JSON.parse(identityJson);
  return definePlugin({
    name,
    version,
    description: "Programs as tools",
    async activate(context) {
      const { programs } = settingsOf(context);
      const problems = await problemsOf(context);
      // One missing program costs only its own tool.
      if (problems.length === programs.length) throw failure(Code.FailedPrecondition, problems.join("; "));
      for (const problem of problems) context.log.warn("%s", problem);
      context.setTools(Object.fromEntries(programs.map((each) => [each.traits.name, programTool(each)])));
    },
    async health(context) {
      const problems = await problemsOf(context);
      return { healthy: problems.length === 0, message: problems.join("; ") };
    },
  });
}

async function problemsOf(context: PluginContext): Promise<string[]> {
  const problems: string[] = [];
  for (const program of settingsOf(context).programs) {
    const problem = await diagnose(program, context.pluginName);
    if (problem) problems.push(`The tool ${program.traits.name} cannot run: ${problem}`);
  }
  return problems;
}

export default runner(process.env.TENON_PROGRAMS);
