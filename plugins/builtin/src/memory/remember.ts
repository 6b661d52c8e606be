import { Code, TenonError, tool } from "tenon-sdk";
import { fields, record, TEXT, TEXTS, text } from "../schemas.js";

export const remember = tool({
  title: "Remember",
  description:
    "Store something in long-term memory, to be found later by memory.search or memory.load: " +
    "a note, a belief held to be true, a goal, an episode with its outcome, or raw text.",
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
    },
    ["content"],
  ),
  output: record({ id: TEXT }),
  async run({ content, kind, outcome, confidence, ...labels }, context) {
    if ((kind === "episode") !== (outcome !== undefined)) {
      throw new TenonError(Code.InvalidArgument, "An episode needs an outcome, and no other kind takes one");
    }
    if (kind !== "belief" && confidence !== undefined) {
      throw new TenonError(Code.InvalidArgument, "Only a belief takes a confidence");
    }
    const writers = {
      note: () => context.note(content, labels),
      belief: () => context.belief(content, { ...labels, confidence }),
      goal: () => context.goal(content, labels),
      episode: () => context.episode(content, outcome ?? "", labels),
      raw: () => context.raw(content, labels),
    };
    const id = await writers[kind]();
    if (id !== undefined) return { id };
    throw new TenonError(
      Code.FailedPrecondition,
      "Nothing was stored, since there is no stack to remember in",
    );
  },
});
