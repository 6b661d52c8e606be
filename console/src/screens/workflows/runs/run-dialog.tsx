import { Button, Group, Modal, Stack, Text } from "@mantine/core";
import { useMutation } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import { WorkflowService } from "#gen/workflows";
import { stream } from "../../../api/client.js";
import { defaultsOf } from "../../../form/schema.js";
import { SchemaForm } from "../../../form/schema-form.js";
import { Failed } from "../../../ui/states.js";

interface RunDialogProps {
  readonly isOpen: boolean;
  readonly name: string;
  /** It is run in place of what is saved. */
  readonly draftYaml: string | undefined;
  readonly schemaJson: string;
  /** Undefined until there is an input to begin from. */
  readonly json: string | undefined;
  onChange(json: string): void;
  onStarted(runId: string): void;
  onClose(): void;
}

export function RunDialog(props: RunDialogProps): ReactNode {
  // Each opening has a new form, even if the last one has not faded yet.
  const [openings, setOpenings] = useState({ isOpen: false, count: 0 });
  if (openings.isOpen !== props.isOpen)
    setOpenings({ isOpen: props.isOpen, count: openings.count + Number(props.isOpen) });
  return (
    <Modal opened={props.isOpen} onClose={props.onClose} title={`Run ${props.name}`} size="lg">
      <RunForm key={openings.count} {...props} />
    </Modal>
  );
}

function RunForm({
  name,
  draftYaml,
  schemaJson,
  json,
  onChange,
  onStarted,
  onClose,
}: RunDialogProps): ReactNode {
  const inputJson = json ?? defaultsOf(schemaJson);
  const { mutate, error, isPending, isSuccess } = useMutation({
    mutationFn: () => start(name, draftYaml, inputJson),
    onSuccess(id) {
      onClose();
      onStarted(id);
    },
  });
  const submit = (): void => {
    if (!isPending && !isSuccess) mutate();
  };
  return (
    <Stack>
      {draftYaml !== undefined && (
        <Text c="dimmed">
          This runs your unsaved text. It calls real tools, but gets none of the workflow's secrets.
        </Text>
      )}
      <SchemaForm
        label="Input"
        schemaJson={schemaJson}
        json={inputJson}
        violations={error?.violations}
        onChange={onChange}
        onSubmit={submit}
      />
      {error && !error.violations?.length && <Failed error={error} title="It did not start" />}
      <Group justify="flex-end" gap="xs">
        <Button variant="default" onClick={onClose}>
          Cancel
        </Button>
        <Button loading={isPending} onClick={submit}>
          Start the run
        </Button>
      </Group>
    </Stack>
  );
}

/** Gives the run's id. The run goes on when the stream is left. */
async function start(name: string, yaml: string | undefined, inputJson: string): Promise<string> {
  const workflow =
    yaml === undefined
      ? { case: "name" as const, value: name }
      : { case: "source" as const, value: { yaml, fileName: `${name}.yaml` } };
  for await (const { event } of stream(WorkflowService.method.runWorkflow, { workflow, inputJson }))
    if (event.case === "started") return event.value.id;
  throw new Error("The daemon named no run");
}
