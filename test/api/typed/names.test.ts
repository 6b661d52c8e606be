import fc from "fast-check";
import { expect, test } from "vitest";
import { messageName, methodNameOf, namespaceDefining, toolIdAt } from "../../../broker/base/typed/names.js";
import { runs } from "../faults/arbitraries.js";

const pathOf = (id: string) => {
  const { service, method } = methodNameOf(id);
  return `/tenon.tools.${service}/${method}`;
};

test.each([
  ["shelf.add", "Shelf/Add"],
  ["text_tools.top_10_words", "TextTools/Top_10Words"],
  ["my-notes.get-sum", "MyNotes_kebab/GetSum_kebab"],
  ["git.issues.list", "Git/IssuesList_dotted"],
  ["web.getURL", "Web/GetURL_camel"],
  ["Web.Fetch", "Web_pascal/Fetch_pascal"],
  ["2fa.a-b_c", "X2fa_x326661/ABC_x612d625f63"],
])("%s is %s", (id, name) => {
  expect(pathOf(id)).toBe(`/tenon.tools.${name}`);
});

test("every id has identifiers from which it can be read back, and which no message has", () => {
  const text = (characters: string) =>
    fc.string({ unit: fc.constantFrom(...characters), minLength: 1, maxLength: 6 });
  fc.assert(
    fc.property(text("axB1_-"), text("axB1_-."), (namespace, name) => {
      const id = `${namespace}.${name}`;
      const request = messageName(methodNameOf(id), "Request");
      expect(pathOf(id)).toMatch(/^\/tenon\.tools\.[A-Z]\w*\/[A-Z]\w*$/);
      expect(toolIdAt(pathOf(id))).toBe(id);
      expect(namespaceDefining(`${request}.Nested`)).toBe(namespace);
      expect(toolIdAt(`/tenon.tools.${request}/Add`)).toBeUndefined();
    }),
    runs(3000),
  );
});

test.each([
  "Shelf/add",
  "Shelf/Add_kebab",
  "Shelf/Add_x616464",
  "Shelf/X_x2f",
  "AB_dotted/Add",
  "Shelf/",
  "Shelf/Add/",
])("%s is no tool's path", (name) => expect(toolIdAt(`/tenon.tools.${name}`)).toBeUndefined());
