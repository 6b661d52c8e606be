// Offers an MCP server's tools as a plugin's. The broker runs it for each manifest with an `mcp` section.
import { Code, definePlugin, type Plugin, TenonError } from "tenon-sdk";
import { VERSION } from "./connect.js";
import { Mount } from "./mount.js";
import { explain } from "./results.js";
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
      mount = new Mount(withSecrets(target, context), context);
      await mount.start().catch((error: unknown) => {
        throw new TenonError(Code.Unavailable, `The MCP server cannot be used: ${explain(error)}`);
      });
    },
    deactivate: () => mount?.stop(),
    health: () => mount?.health() ?? false,
  });
}

export default adapter(process.env.TENON_MOUNT);
