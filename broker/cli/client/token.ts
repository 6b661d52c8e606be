import { durationFromMs } from "@bufbuild/protobuf/wkt";
import type { Command } from "commander";
import { type Token, TokenSchema, TokenService } from "#gen/tokens";
import type { Stub } from "#sdk/wire/channel";
import { CALL_PREFIX, CONFINED, DEFAULT_CLIENT_PERMISSIONS } from "../../base/names.js";
import { parseLifetimeMs, parseList } from "../input/options.js";
import { type JsonOption, jsonOption, printMessages } from "../terminal/json.js";
import { formatTime, note, print, printTable } from "../terminal/output.js";
import { clientCommand, withDaemon } from "./connection.js";
import { readPages } from "./lookup.js";

interface CreateOptions {
  readonly only?: string[];
  readonly permissions?: string[];
  readonly tools?: string[];
  readonly stacks?: string[];
  readonly expires?: number;
}

export function addCommands(program: Command): void {
  const token = program.command("token").description("manage the tokens that clients present");

  clientCommand(token, "create <name>")
    .description("make a token for client:<name> and print it, this once")
    .option(
      "--only <patterns>",
      "call these tools and do nothing else, such as 'clock.*' or '*,!*.delete_*'",
      parseList,
    )
    .option(
      "--permissions <list>",
      `some of ${DEFAULT_CLIENT_PERMISSIONS.join(", ")} (default: all of those), and approve`,
      parseList,
    )
    .option(
      "--tools <patterns>",
      "the tools that it may call besides its other permissions, such as 'wallet.*,notes.add'",
      parseList,
    )
    .option("--stacks <list>", "the only stacks that it may use", parseList)
    .option(
      "--expires <time>",
      "how long it lasts, such as 12h or 30d (default: until revoked)",
      parseLifetimeMs,
    )
    .action(
      async (
        name: string,
        { only, permissions, tools, stacks, expires }: CreateOptions,
        command: Command,
      ) => {
        const lifetime = expires === undefined ? undefined : durationFromMs(expires);
        const { value, token } = await withTokens(command, (service) =>
          service.createToken({ name, only, permissions, tools, stackIds: stacks, lifetime }),
        );
        await print(value);
        if (token) note(describeRights(token));
      },
    );

  clientCommand(token, "list")
    .description("list the tokens and their limits")
    .addOption(jsonOption())
    .action(async ({ json }: JsonOption, command: Command) => {
      const tokens = await withTokens(command, allTokens);
      await (json ? printMessages(TokenSchema, tokens) : printTokens(tokens));
    });

  clientCommand(token, "revoke <id-or-name>")
    .description("end one token, or all of a name, with their open calls and unfinished operations")
    .action(async (idOrName: string, _: object, command: Command) => {
      const { ids } = await withTokens(command, (service) => service.revokeTokens({ idOrName }));
      await print(ids.map((id) => `Revoked ${id}`).join("\n"));
    });
}

function describeRights({ id, permissions, stackIds, expiresAt }: Token): string {
  const patterns = permissions
    .filter((name) => name.startsWith(CALL_PREFIX))
    .map((name) => name.slice(CALL_PREFIX.length));
  const tools = [...(permissions.includes("tools.call") ? ["every tool"] : []), ...patterns];
  const others = permissions.filter((name) => !name.startsWith("tools.call") && name !== CONFINED);
  const besides = others.length > 0 ? `may also use ${others.join(", ")}` : "may do nothing else";
  const stacks = stackIds.length > 0 ? `the stacks ${stackIds.join(", ")}` : "every stack";
  const hint = patterns.length > 0 && others.length > 0 ? " For the tools alone, use --only." : "";
  return `The token ${id} may call ${tools.join(", ") || "no tool"}, and ${besides}, on ${stacks}, until ${formatTime(expiresAt) || "it is revoked"}.${hint}`;
}

async function allTokens(service: Stub<typeof TokenService>): Promise<Token[]> {
  return (await readPages(service.listTokens, (page) => page.tokens)).items;
}

function printTokens(tokens: readonly Token[]): Promise<void> {
  return printTable({
    headings: ["ID", "CREATED", "EXPIRES", "STACKS", "PERMISSIONS"],
    rows: tokens.map(({ id, createdAt, expiresAt, expired, stackIds, permissions }) => [
      id,
      formatTime(createdAt),
      expired ? "expired" : formatTime(expiresAt) || "never",
      stackIds.join(",") || "*",
      DEFAULT_CLIENT_PERMISSIONS.every((name) => permissions.includes(name))
        ? ["all", ...permissions.filter((name) => name === "approve")].join(",")
        : permissions.join(","),
    ]),
    whenEmpty: "There are no tokens. Make one with `tenon token create NAME`.",
  });
}

function withTokens<Result>(
  command: Command,
  use: (service: Stub<typeof TokenService>) => Promise<Result>,
): Promise<Result> {
  return withDaemon(command, (daemon) => use(daemon.stub(TokenService)));
}
