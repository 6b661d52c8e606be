// Offers an MCP server as a plugin. The broker runs it for each manifest with an `mcp` section.
import { inspect } from "node:util";
import { Code, definePlugin, type Plugin, TenonError } from "tenon-sdk";
import { VERSION } from "./connect.js";
import { explain } from "./failures.js";
import { Mount } from "./mount.js";
import { type Target, withSecrets } from "./target.js";

function adapter(mountJson: string | undefined): Plugin {
  if (!mountJson) throw new Error("TENON_MOUNT is not set. Use this through `mcp` in a plugin.yaml");
  const { name, target }: { name: string; target: Target } = JSON.parse(mountJson);
  let mount: Mount | undefined;
  return definePlugin({
    name,
    version: VERSION,
    description: `An MCP server over ${"url" in target ? "HTTP" : "stdio"}`,
    async activate(context) {
      try {
        mount = new Mount(withSecrets(target, context), context);
        await mount.start();
      } catch (error) {
        throw startFailure(
          `The MCP server cannot be used: ${explain(error)}${mount ? sandboxHint(name, target) : ""}`,
        );
      }
    },
    deactivate: () => mount?.stop(),
    health: () => mount?.health() ?? false,
  });
}

/** A hidden program is not found, and a hidden script makes its interpreter exit, so any failure gets the hint. */
function sandboxHint(name: string, target: Target): string {
  if (process.env.TENON_SANDBOX !== "strict" || "url" in target) return "";
  return `. If the sandbox hides its program or files, add their folder to plugins.${name}.sandbox_paths.read in config.yaml`;
}

/** It is logged as one line, since a stack trace would push the server's own last words out of the report. */
function startFailure(message: string): TenonError {
  return Object.assign(new TenonError(Code.Unavailable, message), { [inspect.custom]: () => message });
}

export default adapter(process.env.TENON_MOUNT);
