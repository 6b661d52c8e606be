import { durationFromMs } from "@bufbuild/protobuf/wkt";
import type { Command } from "commander";
import { type Token, TokenSchema, TokenService } from "#gen/tokens";
import type { Stub } from "#sdk/wire/channel";
import { DEFAULT_CLIENT_PERMISSIONS } from "../../base/names.js";
import { parseLifetimeMs, parseList } from "../input/options.js";
import { type JsonOption, jsonOption, printMessages } from "../terminal/json.js";
import { formatTime, print, printTable } from "../terminal/output.js";
import { clientCommand, withDaemon } from "./connection.js";
import { readPages } from "./lookup.js";

interface CreateOptions {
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
      "--permissions <list>",
      `some of ${DEFAULT_CLIENT_PERMISSIONS.join(", ")} (default: all)`,
      parseList,
    )
    .option("--tools <patterns>", "the only tools that it may call, such as 'wallet.*,notes.add'", parseList)
    .option("--stacks <list>", "the only stacks that it may use", parseList)
    .option(
      "--expires <time>",
      "how long it lasts, such as 12h or 30d (default: until revoked)",
      parseLifetimeMs,
    )
    .action(
      async (name: string, { permissions, tools, stacks, expires }: CreateOptions, command: Command) => {
        const lifetime = expires === undefined ? undefined : durationFromMs(expires);
        const { value } = await withTokens(command, (service) =>
          service.createToken({ name, permissions, tools, stackIds: stacks, lifetime }),
        );
        await print(value);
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
      DEFAULT_CLIENT_PERMISSIONS.every((name) => permissions.includes(name)) ? "all" : permissions.join(","),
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
