import { Button, Group, Modal, Stack, Text } from "@mantine/core";
import { getRouteApi } from "@tanstack/react-router";
import { Zap } from "lucide-react";
import { type ReactNode, useState } from "react";
import { type Trigger, TriggerService } from "#gen/triggers";
import { useRpc, useRpcMutation } from "../../api/queries.js";
import { type Column, DataTable } from "../../ui/data-table.js";
import { JsonEditor } from "../../ui/json-editor.js";
import { ButtonLink, TextLink } from "../../ui/links.js";
import { notifyFailure } from "../../ui/notify.js";
import { Panel } from "../../ui/page.js";
import { StateBadge } from "../../ui/state-badge.js";
import { Empty, Failed, Loaded } from "../../ui/states.js";
import { Time } from "../../ui/time.js";

const route = getRouteApi("/workflows/$name");
const { listTriggers, pauseTriggers, resumeTriggers, fireTrigger } = TriggerService.method;
const POLL_MS = 5000;

const COLUMNS: Column<Trigger>[] = [
  {
    title: "Trigger",
    cell: ({ kind, source, problem, problemAt }) => (
      <>
        <Text span tt="capitalize" fw={500}>
          {kind}
        </Text>{" "}
        <span className="mono prose">{source}</span>
        {problem && (
          <Text size="xs" c="var(--mantine-color-error)" className="prose">
            <Time value={problemAt} />: {problem}
          </Text>
        )}
      </>
    ),
  },
  {
    title: "State",
    cell: ({ paused }) => (
      <StateBadge tone={paused ? "warning" : "good"}>{paused ? "paused" : "active"}</StateBadge>
    ),
  },
  { title: "Next", cell: ({ nextAt }) => <Time value={nextAt} absolute /> },
  {
    title: "Last run",
    cell: ({ workflow: name, lastAt, lastRunId: run }) =>
      run ? (
        <TextLink to="/workflows/$name" params={{ name }} search={{ run }}>
          <Time value={lastAt} />
        </TextLink>
      ) : (
        "Never"
      ),
  },
];

/** The triggers as they are saved, and what they have done. */
export function TriggerList({ savedName }: { readonly savedName: string | undefined }): ReactNode {
  const params = route.useParams();
  const query = useRpc(
    listTriggers,
    { workflow: savedName },
    { enabled: savedName !== undefined, pollMs: POLL_MS },
  );
  const isPaused = query.data?.triggers.some(({ paused }) => paused);
  const toggle = useRpcMutation((isPaused ? resumeTriggers : pauseTriggers) as typeof pauseTriggers);
  const [firing, setFiring] = useState<Trigger>();
  const edit = (
    <ButtonLink to="/workflows/$name" params={params} search={{ panel: "start" }} variant="default" size="xs">
      Edit the triggers
    </ButtonLink>
  );
  const empty = (
    <Empty title="No trigger is saved" icon={Zap} action={edit}>
      A schedule, an event or a webhook can run this workflow by itself.
    </Empty>
  );
  const fire: Column<Trigger> = {
    title: "Try it",
    align: "right",
    cell: (trigger) => (
      <Button
        variant="default"
        size="xs"
        aria-label={`Fire trigger ${trigger.number}`}
        onClick={() => setFiring(trigger)}
      >
        Fire
      </Button>
    ),
  };
  const actions = Boolean(query.data?.triggers.length) && (
    <>
      {edit}
      <Button
        variant="default"
        size="xs"
        loading={toggle.isPending}
        onClick={() =>
          toggle.mutate(
            { name: savedName },
            { onError: (error) => notifyFailure("Nothing was changed", error) },
          )
        }
      >
        {isPaused ? "Resume all" : "Pause all"}
      </Button>
    </>
  );
  return (
    <Panel title="Triggers" actions={actions} flush>
      {savedName === undefined ? (
        empty
      ) : (
        <Loaded query={query}>
          {({ triggers }) => (
            <DataTable
              label="Triggers"
              rows={triggers}
              rowKey={({ number }) => String(number)}
              columns={[...COLUMNS, fire]}
              empty={empty}
            />
          )}
        </Loaded>
      )}
      {firing && <FireDialog trigger={firing} onClose={() => setFiring(undefined)} />}
    </Panel>
  );
}

function FireDialog({ trigger, onClose }: { readonly trigger: Trigger; onClose(): void }): ReactNode {
  const navigate = route.useNavigate();
  const firing = useRpcMutation(fireTrigger);
  const [eventJson, setEventJson] = useState(trigger.kind === "webhook" ? '{\n  "body": {}\n}' : "{}");
  const fire = (): void =>
    firing.mutate(
      { name: trigger.workflow, number: trigger.number, eventJson },
      { onSuccess: ({ runId }) => void navigate({ search: { run: runId } }) },
    );
  return (
    <Modal opened onClose={onClose} title={`Fire the ${trigger.kind} trigger`}>
      <Stack gap="sm">
        <Text>
          This starts a real run, even if the trigger is paused or its condition is false. Its event will
          have:
        </Text>
        <JsonEditor label="Event" value={eventJson} onChange={setEventJson} />
        {firing.error && <Failed error={firing.error} />}
        <Group justify="flex-end" gap="xs">
          <Button variant="default" onClick={onClose}>
            Cancel
          </Button>
          <Button loading={firing.isPending} onClick={fire}>
            Fire
          </Button>
        </Group>
      </Stack>
    </Modal>
  );
}
