import { readFileSync } from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { YamlFile } from "../../../broker/base/config/yaml-file.js";
import { stringifyExact } from "../../../broker/base/json/exact.js";
import {
  addStep,
  addTrigger,
  connect,
  removeStep,
  renameStep,
} from "../../../console/src/screens/workflows/model/edits.js";
import { setIn, stepIdsOf } from "../../../console/src/screens/workflows/model/file.js";
import { readFile } from "../../../console/src/screens/workflows/model/yaml-reader.js";
import { writeFile } from "../../../console/src/screens/workflows/model/yaml-writer.js";
import { parseJson, stringifyJson } from "../../../console/src/text/json.js";

const SEEDED = { seed: 20, numRuns: Number(process.env.RUNS ?? 120) };
const REVIEW = readFileSync("plugins/examples/review.yaml", "utf8");
const COMMENTED = `# c1

name: sample # c2
# c3
steps:
  # c4
  - &base
    id: a
    tool: shop.find   # c5
    retries: 2
    input: &shared
      # c6
      id: 9007199254740993 # c7
      price: 1.10
      text: | # c8
        Two
        lines

  # c9
  - <<: *base
    id: b # c10

  - id: c
    tool: shop.buy
    depends_on: [a, b] # c11
    input: *shared # c12
  - { id: d, tool: 'shop.pay', input: { sum: 0x1F } } # c13
# c14
`;

const edited = (text, change) => writeFile(text, change(readFile(text)));
const commentsOf = (text) => (text.match(/# c\d+/g) ?? []).sort();
/** As the daemon reads it. */
const meaningOf = (text) => parseJson(stringifyExact(new YamlFile("sample.yaml", text).values({})));

const tricky = fc.constantFrom(
  ...["{{ inputs.a }}", "true", "null", "1.0", "007", "a: b", " a", "a ", "a #b", "- a", "*a", "<<", "", "~"],
  ...[
    "a\nb",
    "a\n",
    "\n",
    "a\n\n",
    "a\n b",
    "a\r\nb",
    "'",
    '"',
    "\t",
    "---",
    "a, b",
    "[",
    "é\u2028",
    "#a\n#b",
  ],
);
const text = fc.oneof(
  tricky,
  fc.string(),
  fc.string({ unit: fc.constantFrom("a", " ", "\n", "#", ":", "'") }),
);
const number = fc.constantFrom("18446744073709551615", "1.10", "-3", "1e400", "0.5", "0").map(parseJson);
const { value } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 2 },
    text,
    number,
    fc.constantFrom(true, false, null),
    fc.array(tie("value"), { maxLength: 3 }),
    fc.dictionary(text, tie("value"), { maxKeys: 3, noNullPrototype: true }),
  ),
}));

const place = (file, index) => index % file.steps.length;
const edit = fc.oneof(
  fc
    .tuple(
      fc.nat(),
      fc.constantFrom("id", "price", "text", "sum", "new"),
      fc.option(value, { nil: undefined }),
    )
    .map(
      ([index, key, next]) =>
        (file) =>
          setIn(file, ["steps", place(file, index), "input", key], next),
    ),
  fc
    .tuple(fc.nat(), fc.constantFrom("retries", "input", "if", "tool"), fc.option(value, { nil: undefined }))
    .map(
      ([index, key, next]) =>
        (file) =>
          setIn(file, ["steps", place(file, index), key], next),
    ),
  fc.nat().map((index) => (file) => renameStep(file, place(file, index), `step_${index}`)),
  fc.tuple(fc.nat(), fc.nat()).map(
    ([from, to]) =>
      (file) =>
        connect(file, stepIdsOf(file)[place(file, from)], place(file, to)),
  ),
  fc.constant((file) => addStep(file, "shop.find")),
  fc.constantFrom("schedule", "webhook").map((kind) => (file) => addTrigger(file, kind)),
);
const removal = fc
  .nat()
  .map((index) => (file) => (file.steps.length > 1 ? removeStep(file, place(file, index)) : file));

test("after any edits, the page and the daemon both read from the text what the canvas holds", () => {
  const edits = fc.array(fc.oneof({ arbitrary: edit, weight: 4 }, removal), { maxLength: 5 });
  fc.assert(
    fc.property(fc.constantFrom(COMMENTED, REVIEW), edits, (start, changes) => {
      let yaml = start;
      for (const change of changes) {
        const file = change(readFile(yaml));
        yaml = writeFile(yaml, file);
        expect(readFile(yaml), yaml).toEqual(file);
      }
      expect(meaningOf(yaml), yaml).toEqual(readFile(yaml));
    }),
    SEEDED,
  );
});

test("every comment survives any edits that remove no step", () => {
  fc.assert(
    fc.property(fc.array(edit, { maxLength: 5 }), (changes) => {
      const yaml = changes.reduce(edited, COMMENTED);
      expect(commentsOf(yaml), yaml).toEqual(commentsOf(COMMENTED));
    }),
    SEEDED,
  );
});

test("an edit changes only its own lines", () => {
  expect(edited(COMMENTED, (file) => file)).toBe(COMMENTED);
  expect(edited(REVIEW, (file) => setIn(file, ["steps", 4, "retries"], 3))).toBe(
    REVIEW.replace("tags: [reading]\n", "tags: [reading]\n    retries: 3\n"),
  );
  const flush = "name: a\nsteps:\n- id: a   # first\n  tool: x.y\n";
  expect(edited(flush, (file) => addStep(file, "x.z"))).toBe(`${flush}- id: z\n  tool: x.z\n`);
});

test("a removed step takes its own comments along, and leaves the values that others shared with it", () => {
  const yaml = edited(COMMENTED, (file) => removeStep(file, 0));
  expect(commentsOf(yaml).join()).not.toMatch(/c[5-8]/);
  expect(yaml).toContain("# c9");
  expect(yaml).toContain("id: b # c10");
  expect(stringifyJson(readFile(yaml).steps[1].input)).toBe(
    '{"id":9007199254740993,"price":1.10,"text":"Two\\nlines\\n"}',
  );
});

test("aliases and merges stay for as long as they mean the same", () => {
  const yaml = edited(COMMENTED, (file) => setIn(file, ["steps", 1, "retries"], 5));
  expect(yaml).toContain("- <<: *base\n");
  expect(yaml).toContain("input: *shared");
  expect(readFile(yaml).steps.map(({ retries }) => retries)).toEqual([2, 5, undefined, undefined]);
});

test("a text that is no mapping is not read, and an empty one can be built on", () => {
  const levels = Array.from({ length: 30 }, (_, n) => `k${n + 1}: &k${n + 1} [*k${n}, *k${n}]`);
  const bomb = `k0: &k0 [a]\n${levels.join("\n")}`;
  for (const yaml of ["a: [", "- a", "a: {{ b }}", "a: *b", "a: &a [*a]", "a: 1\na: 2", "<<: 1", bomb])
    expect(readFile(yaml), yaml).toBeUndefined();
  expect(edited("# c1\n", (file) => addStep(file, "x.y"))).toMatch(/^# c1\n+steps:\n {2}- id: y\n/);
});
