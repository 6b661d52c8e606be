/** What a tool asks of its caller, in MCP's terms. */
export interface Question {
  /** Tells the questions of one call apart. */
  readonly name: string;
  readonly requestJson: string;
}

/** Gives the answer's JSON. The signal is aborted once the answer is no longer awaited. */
export type Elicit = (question: Question, signal: AbortSignal) => Promise<string>;

export const DECLINED = '{"action":"decline"}';
export const CANCELLED = '{"action":"cancel"}';
/** The call keeps its plugin's slot while a person thinks. */
export const MAX_ANSWER_WAIT_MS = 600_000;
