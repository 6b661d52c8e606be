// Saves a draft, but never over a text that the person has not seen.
import { Button, Group, Modal, SimpleGrid, Text } from "@mantine/core";
import { useNavigate } from "@tanstack/react-router";
import { type Dispatch, type ReactNode, useState } from "react";
import { ToolService } from "#gen/tools";
import { TriggerService } from "#gen/triggers";
import { WorkflowService } from "#gen/workflows";
import { Code, TenonError } from "#sdk/errors";
import { Reason } from "#sdk/reasons";
import { call } from "../../api/client.js";
import { hasReason } from "../../api/errors.js";
import { invalidate } from "../../api/queries.js";
import { CodeView } from "../../ui/code-view.js";
import { confirm } from "../../ui/confirm.js";
import { notifyDone, notifyFailure } from "../../ui/notify.js";
import type { Draft, DraftAction, Stored } from "./model/draft.js";
import { asText } from "./model/file.js";

const { addWorkflow, getWorkflow, removeWorkflow } = WorkflowService.method;

interface Conflict {
  readonly name: string;
  /** Undefined if it was removed. */
  readonly theirs: Stored | undefined;
}

interface Saving {
  save(): Promise<void>;
  readonly isSaving: boolean;
  readonly dialog: ReactNode;
}

export function useSaving(
  draft: Draft,
  dispatch: Dispatch<DraftAction>,
  savedName: string | undefined,
): Saving {
  const navigate = useNavigate();
  const [isSaving, setSaving] = useState(false);
  const [conflict, setConflict] = useState<Conflict>();
  const { text, base } = draft;
  const name = asText(draft.file.name);

  const store = async (ifRevision: string): Promise<void> => {
    try {
      const saved = await call(addWorkflow, { source: { yaml: text, fileName: `${name}.yaml` }, ifRevision });
      dispatch({ type: "saved", stored: { text, revision: saved.revision } });
      notifyDone(`${saved.name} is saved`);
      refresh();
      if (saved.name === savedName) return;
      const params = { name: saved.name };
      await navigate({ to: "/workflows/$name", params, search: true, replace: true, ignoreBlocker: true });
      if (savedName) void offerToRemove(savedName, saved.name);
    } catch (error) {
      if (!hasReason(error, Reason.WorkflowChanged)) throw error;
      setConflict({ name, theirs: await storedAs(name) });
    }
  };
  const save = async (ifRevision = name === savedName ? base.revision : ""): Promise<void> => {
    if (isSaving) return;
    setSaving(true);
    setConflict(undefined);
    await store(ifRevision).catch((error) => notifyFailure("It was not saved", error));
    setSaving(false);
  };
  const load = (stored: Stored): void => {
    dispatch({ type: "loaded", stored });
    setConflict(undefined);
  };

  const dialog = conflict && (
    <ConflictDialog
      {...conflict}
      mine={text}
      isSameWorkflow={conflict.name === savedName}
      onReplace={() => save(conflict.theirs?.revision ?? "")}
      onLoad={load}
      onClose={() => setConflict(undefined)}
    />
  );
  return { save: () => save(), isSaving, dialog };
}

/** Asks first. Gives true if it is gone. */
export async function askAndRemove(name: string, title: string, body: string): Promise<boolean> {
  if (!(await confirm({ title, body, action: "Remove" }))) return false;
  try {
    await call(removeWorkflow, { name });
    notifyDone(`${name} is removed`);
    refresh();
    return true;
  } catch (error) {
    notifyFailure("It was not removed", error);
    return false;
  }
}

function offerToRemove(old: string, name: string): Promise<boolean> {
  const body = `It was saved as ${name}. ${old} is still there with its secrets, and its triggers still fire. Cancel keeps both.`;
  return askAndRemove(old, `Remove ${old}?`, body);
}

function refresh(): void {
  void invalidate(WorkflowService, TriggerService, ToolService.method.listTools);
}

async function storedAs(name: string): Promise<Stored | undefined> {
  try {
    const { yaml, workflow } = await call(getWorkflow, { name });
    return { text: yaml, revision: workflow?.revision ?? "" };
  } catch (error) {
    if (TenonError.from(error).code === Code.NotFound) return undefined;
    throw error;
  }
}

interface ConflictDialogProps extends Conflict {
  readonly mine: string;
  /** False if the draft was given a name that another workflow has. */
  readonly isSameWorkflow: boolean;
  onReplace(): void;
  onLoad(theirs: Stored): void;
  onClose(): void;
}

function ConflictDialog(props: ConflictDialogProps): ReactNode {
  const { name, theirs, mine, isSameWorkflow, onReplace, onLoad, onClose } = props;
  const happened = theirs ? "was changed while you edited it" : "was removed while you edited it";
  const title = isSameWorkflow ? `${name} ${happened}` : `There is already a workflow called ${name}`;
  return (
    <Modal opened onClose={onClose} title={title} size={theirs ? 960 : "md"}>
      <Text>Nothing was saved.{!isSameWorkflow && " You can give yours another name under Settings."}</Text>
      {theirs && (
        <SimpleGrid cols={{ base: 1, sm: 2 }} mt="sm">
          {Object.entries({ "Saved version": theirs.text, "Your version": mine }).map(([label, text]) => (
            <div key={label}>
              <Text fw={600} mb={4}>
                {label}
              </Text>
              <CodeView label={label} text={text} />
            </div>
          ))}
        </SimpleGrid>
      )}
      <Group justify="flex-end" gap="xs" mt="lg">
        <Button variant="default" data-autofocus onClick={onClose}>
          Keep editing
        </Button>
        {theirs && isSameWorkflow && (
          <Button variant="default" onClick={() => onLoad(theirs)}>
            Load the saved version
          </Button>
        )}
        <Button color={theirs && "red"} onClick={onReplace}>
          {theirs ? "Replace it with yours" : "Save it again"}
        </Button>
      </Group>
    </Modal>
  );
}
