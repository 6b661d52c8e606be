import {
  existsSync,
  lstatSync,
  mkdtempSync,
  readFileSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { homedir, tmpdir } from "node:os";
import { join } from "node:path";
import fc from "fast-check";
import { beforeEach, describe, expect, it } from "vitest";
import { Code } from "#sdk/errors";
import { Config } from "../../dist/broker/base/config/config.js";
import { resolveLimits } from "../../dist/broker/base/config/limits.js";
import { readSecret } from "../../dist/broker/base/config/secrets.js";
import { YamlFile } from "../../dist/broker/base/config/yaml-file.js";
import { type Home, homeAt } from "../../dist/broker/base/home/home.js";

let home: Home;
beforeEach(() => {
  home = homeAt(mkdtempSync(join(tmpdir(), "tenon-config-")));
  return () => rmSync(home.root, { recursive: true });
});

const write = (text) => writeFileSync(home.configFile, text);
const saved = () => readFileSync(home.configFile, "utf8");
const load = (text) => {
  write(text);
  return Config.load(home);
};

const UNSET = { replicas: 1, pinsTools: false, sandboxPaths: { read: [], write: [] } };

describe("reading", () => {
  it.each(["", "# nothing\n", "---\n", "limits:\nplugins:\n  wallet:\nsettings:\n"])(
    "takes %j for no settings",
    (text) => {
      const config = load(text);
      expect({ ...config }).toMatchObject({
        limits: resolveLimits(),
        pluginDirs: [],
        settingsJson: "{}",
        logLevel: "info",
      });
      expect(config.plugin("wallet")).toEqual({ ...UNSET, configJson: "{}", secrets: {} });
    },
  );

  it("reads every key, through a BOM and CRLF", () => {
    const lines = [
      "\ufeffplugin_dirs: [~/mine, more]",
      "log_level: debug",
      "settings: {id: 9007199254740993, rate: 1.10, half: .5, mask: 0xff, none: null, no: no}",
      "limits: {call_timeout: 1.5m, max_payload_bytes: 1000}",
      "plugins:",
      "  007: {enabled: false, config: {a: 1}, secrets: {KEY: {file: key}}, permissions: [], min_trust: 0.80}",
    ];
    const config = load(lines.join("\r\n"));
    expect({ ...config }).toMatchObject({
      pluginDirs: [join(homedir(), "mine"), join(home.root, "more")],
      logLevel: "debug",
      settingsJson: '{"id":9007199254740993,"rate":1.10,"half":0.5,"mask":255,"none":null,"no":"no"}',
      limits: { callTimeoutMs: 90_000, maxPayloadBytes: 1000, killTimeoutMs: 3000 },
    });
    expect(config.pluginNames()).toEqual(["007"]);
    expect(config.plugin("007")).toEqual({
      ...UNSET,
      enabled: false,
      configJson: '{"a":1}',
      secrets: { KEY: { file: join(home.root, "key") } },
      permissions: [],
      minTrust: 0.8,
    });
  });

  it.each([
    ["\nplugin_dir: []", '2: unknown key "plugin_dir"; did you mean "plugin_dirs"?'],
    ["limits:\n  call_timeout_ms:", '2: limits: unknown key "call_timeout_ms"; did you mean "call_timeout"?'],
    ["limits:\n  call_timeout: 30", "2: limits.call_timeout: 30 needs a unit, such as 30s"],
    ["limits:\n  call_timeout: 25d", "2: limits.call_timeout: 25d must be between 1ms and 24d"],
    ["limits:\n  call_timeout: soon", '2: limits.call_timeout: "soon" is not a duration'],
    ["limits:\n  max_open_calls: 0", "2: limits.max_open_calls: must be >= 1"],
    ["plugins:\n  a: {}\n  Wallet: {}", '3: plugins: "Wallet" is not a valid name'],
    [
      "plugins:\n a:\n  permissions:\n  - llm\n  - memory.reed",
      '5: plugins.a.permissions.1: "memory.reed" is not a permission; did you mean "memory.read"?',
    ],
    [
      "plugins:\n a:\n  secrets: {KEY: hunter2}",
      "3: plugins.a.secrets.KEY: must be { env: VARIABLE } or { file: PATH }",
    ],
    ["plugins:\n a:\n  enabled: yes", "3: plugins.a.enabled: must be true or false"],
    [
      "log_level: warning",
      '1: log_level: must be one of trace, debug, info, warn, error, silent; did you mean "warn"?',
    ],
    ["limits: {}\nlimits: {}", "2: this key is given twice"],
    ["limits:\n\tmax_open_calls: 1", "2: Tabs are not allowed"],
    ["settings:\n  a: *b", "2: *b names no anchor"],
    ["settings: &a\n  a: *a", "2: *a contains itself"],
    [
      "log_level:\u00a0info\nlimits: {}",
      "1: Implicit keys need to be on a single line; this line has a no-break space",
    ],
    ["- a", "1: must be a mapping"],
  ])("explains %j", (text, message) => {
    expect(() => load(text)).toThrow(
      expect.objectContaining({
        code: Code.InvalidArgument,
        message: expect.stringContaining(`${home.configFile}:${message}`),
      }),
    );
  });

  it("takes a number or boolean as typed where text is wanted", () => {
    const string = { type: "string" };
    const properties = {
      env: { type: "object", additionalProperties: string },
      command: { type: "array", items: string },
      depends: { type: "object", additionalProperties: { ...string, format: "semver-range" } },
    };
    write("env: {PORT: 080, ON: True}\ncommand: [sleep, 5]\ndepends: {a: 1.10}");
    expect(YamlFile.read(home.configFile).values({ properties })).toEqual({
      env: { PORT: "080", ON: "True" },
      command: ["sleep", "5"],
      depends: { a: "1.10" },
    });
    write("depends: {a: newest}");
    expect(() => YamlFile.read(home.configFile).values({ properties })).toThrow("not a range of versions");
  });

  it("keeps the old plugins when the file has gone bad, and does not write to it", () => {
    const config = load("plugins: {a: {enabled: true}}");
    write("plugins: [");
    expect(() => config.refreshPlugins()).toThrow("config.yaml:1");
    expect(() => config.removePlugin("a")).toThrow("config.yaml:1");
    expect([config.plugin("a").enabled, saved()]).toEqual([true, "plugins: ["]);
  });
});

describe("writing", () => {
  it.each(["\n", "\r\n"])("keeps comments, spelling and later edits, with lines ending in %j", (end) => {
    const config = load("");
    const text =
      "# mine\nsettings:\n  id: 9007199254740993 # big\n  zip: 01234\n  pi: 3.141592653589793238\n".replaceAll(
        "\n",
        end,
      );
    write(text);
    config.setPluginEnabled("a", false);
    expect(saved()).toBe(`${text}plugins:${end}  a:${end}    enabled: false${end}`);
    expect(config.plugin("a").enabled).toBe(false);
    config.setPluginEnabled("a", undefined);
    expect(saved()).toBe(text);
  });

  it("keeps the comments of a section that it prunes", () => {
    const config = load("# top\nplugins:\n  # b: {enabled: false}\n  a:\n    enabled: false\n# end\n");
    config.removePlugin("a");
    expect(saved()).toBe("# top\n# b: {enabled: false}\n# end\n");
    config.setPluginEnabled("c", true);
    expect(saved()).toContain("# top\n# b: {enabled: false}\n# end\n");
    expect(Config.load(home).pluginNames()).toEqual(["c"]);
  });

  it("does nothing when nothing changes", () => {
    Config.load(home).removePlugin("constructor");
    expect(existsSync(home.configFile)).toBe(false);
    const text = "plugins:   {a: {config: {n: 1.0}}}";
    load(text).changePluginConfig("a", [{ key: "n", valueJson: " 1.0" }]);
    expect(saved()).toBe(text);
  });

  it("reads back any value under any key", () => {
    const config = load("plugins:\n");
    const awkward = fc.constantFrom("__proto__", "<<", "true", "007", "null", "", "a.b", "a ", "1e3");
    const exact = fc.constantFrom("[9007199254740993,1.10,-0,1E400]", '{"<<":"007","007":2}');
    fc.assert(
      fc.property(
        fc.oneof(awkward, fc.string()),
        fc.oneof(
          exact,
          fc.json({ stringUnit: "binary" }),
          awkward.map((word) => `"${word}"`),
        ),
        (key, json) => {
          config.changePluginConfig("007", [{ key, valueJson: json }]);
          expect(Config.load(home).plugin("007").configJson).toBe(`{${JSON.stringify(key)}:${json}}`);
          config.changePluginConfig("007", [{ key, valueJson: undefined }]);
          expect(saved()).toBe("");
        },
      ),
      { seed: 1, numRuns: 80 },
    );
  });

  it("changes only one of two plugins that share an anchor", () => {
    const config = load("plugins:\n  a: &both\n    config: {n: 1}\n  b: *both\n");
    config.changePluginConfig("a", [{ key: "n", valueJson: "2" }]);
    expect(["a", "b"].map((name) => config.plugin(name).configJson)).toEqual(['{"n":2}', '{"n":1}']);
  });

  it("follows a link and keeps the mode", () => {
    const target = join(home.root, "real.yaml");
    writeFileSync(target, "", { mode: 0o640 });
    symlinkSync(target, home.configFile);
    Config.load(home).setPluginEnabled("a", true);
    expect([lstatSync(home.configFile).isSymbolicLink(), statSync(target).mode & 0o777]).toEqual([
      true,
      0o640,
    ]);
    expect(readFileSync(target, "utf8")).toContain("enabled: true");
  });
});

describe("secrets", () => {
  it("come from a variable, or a file less its last newline", () => {
    write("a\nb\r\n");
    expect([readSecret({ env: "A" }, { A: "x" }), readSecret({ file: home.configFile }, {})]).toEqual([
      "x",
      "a\nb",
    ]);
  });

  it("say what is missing", () => {
    expect(() => readSecret({ env: "A" }, {})).toThrow("the variable A is not set");
    expect(() => readSecret({ file: home.configFile }, {})).toThrow(
      `cannot read the secret in ${home.configFile}`,
    );
  });
});

describe("merge keys", () => {
  const read = (text) => new YamlFile("f.yaml", text).values({});

  it("bring in the keys that a mapping lacks, from the first source that has each", () => {
    const text = 'a: &a {x: 1, y: {z: 1}}\nb: &b {<<: *a, w: 2}\nc: {x: 3, <<: [{w: 4}, *b], "<<": 5}';
    expect(read(text).c).toEqual({ x: 3, y: { z: 1 }, w: 4, "<<": 5 });
  });

  it("are refused with their line if they name no mapping, or multiply without end", () => {
    expect(() => read("a: &a 1\nb:\n  <<: *a")).toThrow("f.yaml:3: << takes a mapping");
    expect(() => read("a: &a\n  <<: *a")).toThrow("f.yaml:2: *a contains itself");
    const levels = Array.from({ length: 40 }, (_, n) => `k${n + 1}: &k${n + 1} {<<: [*k${n}, *k${n}]}`);
    expect(() => read(["k0: &k0 {}", ...levels].join("\n"))).toThrow("Excessive alias count");
  });

  it("lose nothing to an edit of a merged key", () => {
    const config = load("plugins:\n  a: &a {config: {x: 1, y: 2}}\n  b:\n    <<: *a\n");
    config.changePluginConfig("b", [{ key: "x", valueJson: undefined }]);
    config.changePluginConfig("b", [{ key: "z", valueJson: "3" }]);
    const configs = ["a", "b"].map((name) => Config.load(home).plugin(name).configJson);
    expect(configs).toEqual(['{"x":1,"y":2}', '{"y":2,"z":3}']);
  });
});
