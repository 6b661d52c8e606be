import type { PluginContext } from "tenon-sdk";

/** The broker's MountService, which the SDK has for this plugin alone and leaves out of its types. */
interface Mounts {
  accessToken(serverUrl: string, rejectedToken?: string): Promise<string>;
  elicit(name: string, requestJson: string, signal: AbortSignal): Promise<string>;
}

export function mountsOf(context: PluginContext): Mounts {
  return (context as unknown as { mounts: Mounts }).mounts;
}
