import { Command, Help, type HelpConfiguration, type Option } from "commander";

/** The sections of `tenon --help`, with their commands in order. The first has the ten that a newcomer needs. */
const SECTIONS = Object.entries({
  "Start here:": "start status plugin tools call console mcp memory doctor stop",
  "Workflows and background work:": "workflow trigger operation events",
  "Memory and search:": "search import document graph load stack trust model",
  "Access and oversight:": "token rule approval calls audit",
  "Plugins' settings and protocol:": "config secret protos",
  "Running a server:": "serve reload restart address backup restore database",
}).map(([heading, names]) => [heading, names.split(" ")] as const);

export const HELP: HelpConfiguration = {
  subcommandTerm: (command) => `${command.name()} ${command.usage().replace(/\[options\] ?/, "")}`,
  groupItems<Item extends Command | Option>(
    all: Item[],
    visible: Item[],
    groupOf: (item: Item) => string,
  ): Map<string, Item[]> {
    const [first] = all;
    if (!(first instanceof Command) || first.parent?.parent)
      return Help.prototype.groupItems(all, visible, groupOf);
    const named = (name: string): Item[] => visible.filter((item) => item.name() === name);
    const sections = new Map(SECTIONS.map(([heading, names]) => [heading, names.flatMap(named)]));
    const placed = [...sections.values()].flat();
    return sections.set(
      "More:",
      visible.filter((item) => !placed.includes(item)),
    );
  },
};
