import { tool } from "tenon-sdk";
import { resultOf } from "../result.js";
import { fields, record, text } from "../schemas.js";
import { CONTENTS, NODE, NODE_ID, nodeJson, propertiesOf } from "./items.js";

export const updateNode = tool({
  title: "Update Node",
  description:
    "Change a graph node's label, template or properties. What is left out stays, but properties replaces all of the old ones.",
  readOnly: false,
  idempotent: true,
  input: fields({ id: NODE_ID, label: text("The new label"), ...CONTENTS }, ["id"]),
  output: record({ node: NODE }),
  async run({ id, label, template_id }, context) {
    const node = await context.graph.updateNode(id, {
      label,
      templateId: template_id,
      properties: propertiesOf(context),
    });
    return resultOf({ node: nodeJson(node) });
  },
});
