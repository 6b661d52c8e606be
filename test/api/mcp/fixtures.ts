import { rawPlugin } from "../../support/raw-plugins.js";

export const LONG_NAME = "very_long_".repeat(12);
export const IMAGE = { type: "image", data: "AAAA", mimeType: "image/png" };

const text = { type: "string" };
const number = { type: "number" };
const shape = (kind, size) => ({
  properties: { kind: { const: kind }, [size]: number },
  required: ["kind", size],
});
const both = (schema) => ({ input: schema, output: schema });

/** Tools that give their input back. */
const ECHOES = {
  add: {
    ...both({ type: "object", properties: { title: text }, required: ["title"] }),
    title: "Add a book",
    description: "Puts a book on the shelf",
    readOnly: true,
  },
  nick: {},
  "a.b": {},
  a__b: {},
  b: { namespace: "shop__a" },
  [`${LONG_NAME}1`]: {},
  [`${LONG_NAME}2`]: {},
  untyped: both({ properties: { title: text, anything: true } }),
  area: both({ oneOf: [shape("circle", "radius"), shape("square", "side")] }),
  pair: both({ properties: { pair: { type: "array", items: [text, number], additionalItems: false } } }),
  price: both({
    $id: "https://example.com/shared",
    properties: { value: { type: "number", multipleOf: 0.01 } },
  }),
  word: both({
    $id: "https://example.com/shared",
    properties: { value: { type: "string", pattern: "^\\p{L}+$" } },
  }),
  dashed: both({ id: "old", properties: { value: { type: "string", pattern: "^\\_\\-$" } } }),
  guarded: { minTrust: 0.99 },
};

const SCRIPT = `
  for (const [name, { input, output, ...more }] of Object.entries(${JSON.stringify(ECHOES)})) {
    plugin.tools[name] = plugin.tools.echo;
    const [inputSchemaJson, outputSchemaJson] = [input, output].map((schema) => JSON.stringify(schema));
    plugin.definitions[name] = { ...more, inputSchemaJson, outputSchemaJson };
  }
  plugin.tools.whoami = (_, { context }) => ({ caller: context.caller });
  plugin.tools.fail = ({ details }, { id }) => {
    plugin.send(id, { case: "failure", value: { code: 5, message: "No such book", detailsJson: JSON.stringify(details) } });
    return never;
  };
  plugin.tools.slow = (_, { id }) => {
    plugin.send(id, { case: "progress", value: { done: 1, total: 2, message: "Half way" } });
    return never;
  };
  plugin.on.cancel = ({ requestId }) =>
  void plugin.send(requestId, { case: "failure", value: { code: 1, message: "Cancelled" } });
`;

export const SHOP = {
  files: { ...rawPlugin("shop", SCRIPT), ...rawPlugin("extra") },
  config: { aliases: { "shop.nick": "nickname" } },
};
