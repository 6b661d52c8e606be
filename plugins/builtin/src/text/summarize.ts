import { type ChatResult, Code, type Llm, Reason, TenonError, tool } from "tenon-sdk";
import { modelsOf } from "../ai/models.js";
import { fields, record, TEXT, text } from "../schemas.js";
import { partsOf } from "./parts.js";

type Summary = { summary: string; model: string };

interface Job {
  readonly llm: Llm;
  readonly task: string;
  partsLeft: number;
}

/** Each part costs a request to the model. */
const MAX_PARTS = 256;
/** Parts are cut a little short, since the task goes with each, and some have more tokens than their share. */
const PART_FILL = 0.85;
const MAX_QUOTED_LENGTH = 300;

const EARLY_ENDS: ReadonlyMap<string, string> = new Map([
  ["refusal", "The model refused to summarize the text"],
  ["content_filter", "The model server's content filter stopped the summary"],
  ["length", "The summary was cut off at the model's limit on tokens"],
]);

export const summarize = tool({
  title: "Text Summarizer",
  description: "Summarize a text in a few sentences, with the configured language model.",
  readOnly: true,
  idempotent: true,
  input: fields(
    {
      text: text("The text to summarize"),
      max_sentences: {
        type: "integer",
        minimum: 1,
        maximum: 100,
        default: 3,
        description: "The most sentences to ask for",
      },
    },
    ["text"],
  ),
  output: record({ summary: TEXT, model: TEXT }),
  run({ text, max_sentences }, context) {
    const length = max_sentences === 1 ? "one sentence" : `at most ${max_sentences} sentences`;
    const task = `Summarize the user's text in ${length}, in its own language. Answer with the summary alone.`;
    return summaryOf(text, { llm: modelsOf(context, "chat_model"), task, partsLeft: MAX_PARTS });
  },
});

/** A text that the broker finds too long for the model is summarized in parts, and then their summaries are. */
async function summaryOf(text: string, job: Job): Promise<Summary> {
  let answer: ChatResult;
  try {
    answer = await job.llm.chat([
      { role: "system", content: job.task },
      { role: "user", content: text },
    ]);
  } catch (error) {
    const share = shareThatFits(error);
    if (share === undefined) throw error;
    return summaryInParts(text, share, job);
  }
  return { summary: summaryIn(answer), model: answer.model };
}

async function summaryInParts(text: string, share: number, job: Job): Promise<Summary> {
  const parts = partsOf(text, Math.max(2, Math.floor(text.length * share * PART_FILL)));
  job.partsLeft -= parts.length;
  if (job.partsLeft < 0) {
    const message = `The text needs more than ${MAX_PARTS} parts of the size that llm.context_tokens allows. Shorten it, or give the model a larger context`;
    throw new TenonError(Code.InvalidArgument, message);
  }
  const summaries: string[] = [];
  for (const part of parts) if (part.trim()) summaries.push((await summaryOf(part, job)).summary);
  const joined = summaries.join("\n\n");
  if (joined.length >= text.length) {
    const message = "The summaries of the text's parts are no shorter than the text. Lower max_sentences";
    throw new TenonError(Code.FailedPrecondition, message);
  }
  return summaryOf(joined, job);
}

/** How much of the prompt would have fitted, if the error is the broker's refusal under llm.context_tokens. */
function shareThatFits(error: unknown): number | undefined {
  if (!(error instanceof TenonError) || error.reason !== Reason.ModelContextExceeded) return undefined;
  const details = JSON.parse(error.detailsJson || "{}");
  return details.max_prompt_tokens && details.max_prompt_tokens / details.estimated_tokens;
}

/** Throws if the answer is anything but a whole summary. */
function summaryIn({ content, finishReason }: ChatResult): string {
  // Some servers leave a reasoning model's thoughts in the content.
  const summary = content.replace(/^\s*<think>.*?(<\/think>|$)/s, "").trim();
  const fault = EARLY_ENDS.get(finishReason) ?? (summary ? undefined : "The model's answer was empty");
  if (!fault) return summary;
  const said = summary && `. It answered "${summary.slice(0, MAX_QUOTED_LENGTH)}"`;
  throw new TenonError(Code.FailedPrecondition, fault + said);
}
