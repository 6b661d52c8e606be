import type { PluginContext, Tool } from "tenon-sdk";

/** One entry of a manifest's `tools` section. */
export interface Program {
  readonly run: readonly [program: string, ...args: string[]];
  readonly env: Readonly<Record<string, string>>;
  readonly inputSchemaJson?: string;
  readonly outputSchemaJson?: string;
  readonly examplesJson: readonly string[];
  readonly traits: Omit<Tool, "run" | "input" | "output" | "examples"> & { readonly name: string };
}

/** What the broker sends this plugin as its settings, from broker/plugins/manifest/programs.ts. */
export interface Settings {
  readonly programs: readonly Program[];
  readonly configJson: string;
  readonly maxPayloadBytes: number;
  readonly killTimeoutMs: number;
}

export function settingsOf(context: PluginContext): Settings {
  return context.settings as unknown as Settings;
}
