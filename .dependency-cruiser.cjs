// What may import what. scripts/check-imports.ts applies these rules, and also looks for cycles between folders.

/** The folders of broker/, from the top. A layer imports only those after it. */
const LAYERS = [
  "cli",
  "daemon",
  "api",
  "plugins",
  "knowledge",
  "models",
  "jobs",
  "tools",
  "policy",
  "store",
  "base",
];

const layers = (names) => `^broker/(${names.join("|")})/`;
const packages = (...names) => `node_modules/(@types/)?(${names.join("|")})/`;
const rule = (name, comment, from, to) => ({ name, comment, severity: "error", from, to });

module.exports = {
  forbidden: [
    ...LAYERS.slice(1).map((layer, index) =>
      rule(
        `${layer}-imports-upward`,
        "A layer imports only those below it.",
        { path: layers([layer]) },
        { path: layers(LAYERS.slice(0, index + 1)) },
      ),
    ),
    rule(
      "outside-the-layers",
      "Every file of broker/ belongs to a layer.",
      { path: "^broker/" },
      { path: "^broker/", pathNot: layers(LAYERS) },
    ),
    rule("file-cycle", "Files must not import one another in a circle.", {}, { circular: true }),
    rule(
      "unresolved",
      "The other rules cannot judge an import that is not found.",
      { path: "^(broker|hosts|sdk-ts)/" },
      { couldNotResolve: true },
    ),
    rule(
      "transport-outside-api",
      "Only api/ and the CLI use gRPC, Connect and MCP.",
      { path: "^broker/", pathNot: layers(["api", "cli"]) },
      { path: packages("@grpc", "@connectrpc", "grpc-health-check", "@modelcontextprotocol") },
    ),
    rule(
      "driver-outside-store",
      "Only store/ names a database driver.",
      { pathNot: layers(["store"]) },
      { path: packages("sqlite3", "sqlite-vec", "pg", "graphile-worker") },
    ),
    rule(
      "database-outside-store",
      "Only store/ knows which database is in use.",
      { pathNot: layers(["store"]) },
      { path: "^broker/store/(postgres|sqlite)/" },
    ),
    rule(
      "client-imports-daemon-code",
      "Outside cli/local/, the command talks to the daemon as any client does.",
      { path: "^broker/cli/", pathNot: ["^broker/cli/local/", "^broker/cli/client/mcp\\.ts$"] },
      { path: "^broker/", pathNot: layers(["cli", "base"]) },
    ),
    rule(
      "mcp-command-imports-daemon-code",
      "`tenon mcp` is a client that also runs the MCP server.",
      { path: "^broker/cli/client/mcp\\.ts$" },
      { path: "^broker/", pathNot: [layers(["cli", "base"]), "^broker/api/mcp/"] },
    ),
    rule(
      "client-imports-local-command",
      "Only the table of commands joins the client commands with those that need no daemon.",
      { path: "^broker/cli/", pathNot: ["^broker/cli/local/", "^broker/cli/groups\\.ts$"] },
      { path: "^broker/cli/local/" },
    ),
    rule(
      "broker-code-outside-broker",
      "SDKs, hosts and plugins run in other processes, and import nothing from broker/.",
      { pathNot: "^broker/" },
      { path: "^(dist/)?broker/" },
    ),
    rule(
      "private-sdk-import",
      "The SDK and the plugins are used outside this package, where its # imports do not exist.",
      { path: "^(sdk-ts|plugins)/" },
      { dependencyTypes: ["aliased-subpath-import"] },
    ),
  ],
  options: {
    // dependency-cruiser cannot use the API of TypeScript 7. swc keeps the imports of types.
    parser: "swc",
    doNotFollow: { path: "(^|/)(node_modules|dist|gen|target)/" },
    enhancedResolveOptions: {
      exportsFields: ["exports"],
      conditionNames: ["import", "node", "default", "types"],
    },
  },
};
