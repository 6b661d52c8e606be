import { expect, test } from "vitest";
import { DOUBLING_SCHEMA, manyKeys } from "../../support/costly.js";
import { openMemory } from "../../support/memory.js";

async function withTemplate(schema: object) {
  const { operator, addStack, activate } = await openMemory();
  await addStack("g");
  await activate("g");
  const { id } = await operator.createTemplate({
    name: "t",
    type: "node",
    schemaJson: JSON.stringify(schema),
  });
  return { operator, templateId: id };
}

test("a node whose template takes for ever to check is refused, and other writes do not wait for that", async () => {
  const { operator, templateId } = await withTemplate(DOUBLING_SCHEMA);
  const endless = operator.createNode({ label: "a", templateId }).catch((error) => error);
  const plain = operator.createNode({ label: "b" });
  expect(await Promise.race([endless, plain])).toMatchObject({ label: "b" });
  expect(await endless).toMatchObject({
    reason: "INVALID_PROPERTIES",
    message: expect.stringContaining("limits.worker_timeout"),
  });
});

test("large properties are checked when they are written, and when their template changes", async () => {
  const { operator, templateId } = await withTemplate({ required: ["k1"] });
  const propertiesJson = JSON.stringify(manyKeys(15_000));
  const { id } = await operator.createNode({ label: "a", templateId, propertiesJson });
  const without = propertiesJson.replace('"k1"', '"other"');
  await expect(operator.updateNode({ id, propertiesJson: without })).rejects.toThrow('"k1" is missing');
  const change = (schemaJson) => operator.updateTemplate({ id: templateId, schemaJson });
  await expect(change('{"required":["no"]}')).rejects.toMatchObject({ reason: "TEMPLATE_IN_USE" });
  expect(await change('{"required":["k2"]}')).toMatchObject({ schemaJson: '{"required":["k2"]}' });
});
