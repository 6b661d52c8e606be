import { tool } from "tenon-sdk";
import { resultOf } from "../result.js";
import { fields, record, text } from "../schemas.js";
import { CONTENTS, NODE, nodeJson, propertiesOf } from "./items.js";

export const createNode = tool({
  title: "Create Node",
  description:
    "Add a thing, such as a person, place or idea, to the knowledge graph. Labels need not be unique, so look with graph.search_nodes first.",
  readOnly: false,
  idempotent: false,
  input: fields({ label: text("What the node is called"), ...CONTENTS }, ["label"]),
  output: record({ node: NODE }),
  async run({ label, template_id }, context) {
    const node = await context.graph.createNode(label, {
      templateId: template_id,
      properties: propertiesOf(context),
    });
    return resultOf({ node: nodeJson(node) });
  },
});
