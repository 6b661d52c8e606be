import { Code, TenonError, tool } from "tenon-sdk";
import { fields, record, TEXT, TEXTS, text } from "../schemas.js";
import { parseTime } from "../search/occurrence.js";

export const remember = tool({
  title: "Remember",
  description:
    "Store something in long-term memory, to be found later by memory.search or memory.load: " +
    "a note, a belief held to be true, a goal, an episode with its outcome, or raw text. " +
    "To correct a memory, store what is right and name the old one in supersedes.",
  readOnly: false,
  idempotent: false,
  input: fields(
    {
      content: text("What to remember: the note, the belief, the goal, or what the episode set out to do"),
      kind: { type: "string", enum: ["note", "belief", "goal", "episode", "raw"], default: "note" },
      outcome: text("How it ended. An episode needs one, and no other kind takes it"),
      confidence: {
        type: "number",
        minimum: 0,
        maximum: 1,
        description: "For a belief only; 0.8 if left out",
      },
      tags: TEXTS,
      context: text("A label, such as a project's name, that searches can filter by"),
      thread: text("The name of the conversation or other series that this continues"),
      occurred_at: text("When it happened, if not now, as an ISO 8601 date or time"),
      supersedes: { ...TEXTS, description: "The ids of the memories that this one corrects" },
      derived_from: { ...TEXTS, description: "The ids of the memories that this one rests on" },
    },
    ["content"],
  ),
  output: record(
    { id: TEXT },
    { warnings: { ...TEXTS, description: "What was stored but may not do what was meant" } },
  ),
  async run({ content, kind, outcome, confidence, occurred_at, derived_from, ...rest }, context) {
    if ((kind === "episode") !== (outcome !== undefined)) {
      throw new TenonError(Code.InvalidArgument, "An episode needs an outcome, and no other kind takes one");
    }
    if (kind !== "belief" && confidence !== undefined) {
      throw new TenonError(Code.InvalidArgument, "Only a belief takes a confidence");
    }
    const warnings: string[] = [];
    const labels = {
      ...rest,
      occurredAt: parseTime("occurred_at", occurred_at),
      derivedFrom: derived_from,
      onWarning: (warning: string) => void warnings.push(warning),
    };
    const writers = {
      note: () => context.note(content, labels),
      belief: () => context.belief(content, { ...labels, confidence }),
      goal: () => context.goal(content, labels),
      episode: () => context.episode(content, outcome ?? "", labels),
      raw: () => context.raw(content, labels),
    };
    const id = await writers[kind]();
    if (id !== undefined) return warnings.length > 0 ? { id, warnings } : { id };
    throw new TenonError(
      Code.FailedPrecondition,
      "Nothing was stored, since there is no stack to remember in",
    );
  },
});
