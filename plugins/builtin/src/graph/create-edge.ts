import { tool } from "tenon-sdk";
import { resultOf } from "../result.js";
import { fields, record, text } from "../schemas.js";
import { CONTENTS, EDGE, edgeJson, NODE_ID, propertiesOf } from "./items.js";

export const createEdge = tool({
  title: "Create Edge",
  description:
    "Link two existing nodes of the knowledge graph with a labelled relation, which points from the source to the target.",
  readOnly: false,
  idempotent: false,
  input: fields(
    {
      source_node_id: NODE_ID,
      target_node_id: NODE_ID,
      label: text("The relation, such as works_at"),
      ...CONTENTS,
    },
    ["source_node_id", "target_node_id", "label"],
  ),
  output: record({ edge: EDGE }),
  async run({ source_node_id, target_node_id, label, template_id }, context) {
    const contents = { templateId: template_id, properties: propertiesOf(context) };
    return resultOf({
      edge: edgeJson(await context.graph.createEdge(source_node_id, target_node_id, label, contents)),
    });
  },
});
