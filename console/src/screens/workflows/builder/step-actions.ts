// What can be done to steps both on the canvas and in their panel.
import { confirm } from "../../../ui/confirm.js";
import { connect, disconnect, removeStep } from "../model/edits.js";
import { stepIdsOf } from "../model/file.js";
import type { Link } from "../model/links.js";
import type { Editor } from "./editor.js";

export interface StepActions {
  connect(from: number, to: number): void;
  disconnect(link: Link): Promise<void>;
  removeStep(index: number): Promise<void>;
}

export function stepActions({ file, links, edit }: Editor, onRemoved: () => unknown): StepActions {
  const ids = stepIdsOf(file);
  return {
    connect: (from, to) => edit((each) => connect(each, ids[from] ?? "", to)),

    async disconnect({ from, to, isRead }) {
      const question = {
        title: `Disconnect ${ids[to]} from ${ids[from]}?`,
        body: `${ids[to]} uses the output of ${ids[from]}. Each expression in it that does so will be taken out.`,
        action: "Disconnect",
      };
      if (!isRead || (await confirm(question))) edit((each) => disconnect(each, ids[from] ?? "", to));
    },

    async removeStep(index) {
      const readers = links.filter(({ from, isRead }) => from === index && isRead).map(({ to }) => ids[to]);
      const body =
        readers.length > 0
          ? `Its output is used by ${readers.join(", ")}, which will have to be changed.`
          : "Its input, its settings and its comments go with it.";
      if (!(await confirm({ title: `Remove the step ${ids[index]}?`, body, action: "Remove" }))) return;
      edit((each) => removeStep(each, index));
      onRemoved();
    },
  };
}
