// What a home that was just unpacked still needs, and what it lacks.
import { existsSync } from "node:fs";
import { basename, dirname } from "node:path";
import { messageOf } from "#sdk/errors";
import { Config } from "../../base/config/config.js";
import type { Home } from "../../base/home/home.js";
import { isWithin } from "../../base/paths.js";
import { Keys } from "../../policy/secrets/keys.js";
import { Secrets } from "../../policy/secrets/secrets.js";
import type { Restored } from "../../store/backup/restore.js";
import { openStore } from "../../store/store.js";

/** Gives a sentence for each thing that the operator should know. */
export async function settleIn(home: Home, { manifest, lostLinks }: Restored): Promise<string[]> {
  const notes = Array.from(lostLinks, ([path, target]) =>
    dirname(path) === "plugins"
      ? `The plugin ${basename(path)} was linked to ${target}, and its code is not in the backup. Its data and config are. Link it again with "tenon plugin add --link"`
      : `${path} was a link to ${target}, which is not here`,
  );
  if (manifest.postgres)
    notes.push(
      `The data came from ${manifest.postgres}, and is in SQLite now. "tenon database copy" moves it to a new PostgreSQL database`,
    );
  try {
    const config = Config.load(home, "");
    // The restored home must not join the database that it was copied from.
    config.forgetDatabase();
    return [...notes, ...missingFiles(config, home, manifest.home), ...(await lockedSecrets(config, home))];
  } catch (error) {
    return [...notes, `config.yaml needs correcting: ${messageOf(error)}`];
  }
}

function missingFiles(config: Config, home: Home, oldHome: string): string[] {
  const references = config.pluginNames().flatMap((name) => {
    const { secrets, secretsFrom } = config.plugin(name);
    return [...Object.values(secrets), secretsFrom];
  });
  const paths = [
    ...[...references, config.metrics?.token].flatMap((reference) =>
      reference && "file" in reference ? [reference.file] : [],
    ),
    ...(typeof config.tls === "object" ? Object.values(config.tls) : []),
    ...(config.allowedSigners ? [config.allowedSigners] : []),
    ...config.pluginDirs,
  ];
  return paths.flatMap((path) => {
    if (isWithin(home.root, path) && existsSync(path)) return [];
    const state = !existsSync(path)
      ? "is not here"
      : isWithin(oldHome, path)
        ? "lies in the old home"
        : "is not part of the backup";
    return [`config.yaml names ${path}, which ${state}`];
  });
}

async function lockedSecrets(config: Config, home: Home): Promise<string[]> {
  const store = await openStore(home.databaseFile);
  try {
    return (await Secrets.open(store, new Keys(home, config))).list().flatMap(({ problem }) => problem || []);
  } finally {
    await store.close();
  }
}
