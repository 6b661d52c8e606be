import { Operations } from "../../jobs/operations/operations.js";
import { Triggers } from "../../jobs/triggers/triggers.js";
import { Workflows } from "../../jobs/workflows/workflows.js";
import { keepSweeping } from "../../knowledge/import/cleanup.js";
import { Documents } from "../../knowledge/import/documents.js";
import { Imports } from "../../knowledge/import/imports.js";
import { QueuedChats } from "../../models/queued-chats.js";
import { currentPrincipal, pluginPermissions } from "../../plugins/principals.js";
import { Events } from "../../policy/events/events.js";
import { keepTrimmingEvents } from "../../policy/events/retention.js";
import type { Base } from "./base.js";
import type { Data } from "./data.js";
import type { Plugins } from "./plugins.js";

export interface Work {
  readonly operations: Operations;
  readonly workflows: Workflows;
  readonly triggers: Triggers;
  readonly events: Events;
  readonly chats: QueuedChats;
  readonly imports: Imports;
  readonly documents: Documents;
}

/** The queue, and each kind of work that uses it. Nothing runs until it is resumed. */
export async function openWork(base: Base, data: Data, plugins: Plugins): Promise<Work> {
  const { config, limits, budget, workers, log, defer } = base;
  const { store, stacks, trust, models, clientTokens, secrets, feed } = data;
  const { registry, admission, dispatcher, refusals, catalog, rules, approvals } = plugins;
  const shared = {
    store,
    stacks,
    trust,
    registry,
    admission,
    dispatcher,
    limits,
    budget,
    log,
    secrets,
    rules,
    approvals,
    workers,
  };
  const operations: Operations = await Operations.open({
    ...shared,
    async catchUpOn(tokenId, stackId) {
      if (tokenId !== null) await clientTokens.catchUpOn(tokenId);
      if (stackId !== null && !stacks.ids.has(stackId)) await stacks.catchUp();
    },
    tracing: base.tracing,
    refusals,
    homeDir: base.home.root,
    pluginPermissions: () => pluginPermissions(catalog, config),
    principalOf: (owner, tokenId) =>
      tokenId === null
        ? currentPrincipal(owner, catalog, config, (id) => operations.permissionsElsewhere(id))
        : clientTokens.principalOf(tokenId),
  });
  // The daemon stops them sooner, unless it fails to start.
  defer(() => {
    operations.stop();
    return operations.close();
  });
  defer(
    clientTokens.ends.add((token) => {
      log.info({ token }, "token_ended");
      operations
        .failQueuedWith(token)
        .catch((err: unknown) => log.error({ err, token }, "operation_not_recorded"));
    }),
  );
  const deps = { ...shared, operations };
  const workflows = await Workflows.open({ ...deps, history: plugins.history });
  const triggers = new Triggers({
    ...shared,
    feed,
    library: workflows.library,
    launcher: workflows.launcher,
  });
  const events = new Events({ ...shared, feed });
  defer(keepTrimmingEvents({ ...shared, neededAfter: () => triggers.neededAfter }));
  const imports = new Imports(deps);
  await stacks.finishDeletions();
  defer(keepSweeping(deps));
  const chats = new QueuedChats(models, operations);
  return { operations, workflows, triggers, events, chats, imports, documents: new Documents(deps, imports) };
}
