// What an MCP server has besides tools is registered as tools too, so that each use is admitted like a call.
// No other tool's name has a slash.

export const READ_RESOURCE = "resources/read";
export const GET_PROMPT = "prompts/get";
export const COMPLETE = "completion/complete";
export const INSTRUCTIONS = "server/instructions";

export const MCP_METHODS: readonly string[] = [READ_RESOURCE, GET_PROMPT, COMPLETE, INSTRUCTIONS];

export function isMcpMethod({ id }: { readonly id: string }): boolean {
  return id.includes("/");
}
