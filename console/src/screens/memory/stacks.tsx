import { Button, Group, Text, TextInput } from "@mantine/core";
import { useNavigate } from "@tanstack/react-router";
import { Layers } from "lucide-react";
import { type FormEvent, type ReactNode, useState } from "react";
import { type Stack, StackService } from "#gen/stacks";
import { useRpc, useRpcMutation } from "../../api/queries.js";
import { formatCount } from "../../text/format.js";
import { confirm, type Question } from "../../ui/confirm.js";
import { type Column, DataTable } from "../../ui/data-table.js";
import { errorAt } from "../../ui/field-errors.js";
import { TextLink } from "../../ui/links.js";
import { notifyDone, notifyFailure } from "../../ui/notify.js";
import { Panel } from "../../ui/page.js";
import { StateBadge } from "../../ui/state-badge.js";
import { Empty, Loaded } from "../../ui/states.js";
import { Time } from "../../ui/time.js";
import { MemoryFrame } from "./frame.js";
import { useStack } from "./stack.js";

const methods = StackService.method;
const sizeOf = ({ memoryCounts }: Stack): string =>
  formatCount(Object.values(memoryCounts).reduce((sum, count) => sum + count, 0));

const COLUMNS: Column<Stack>[] = [
  {
    title: "Stack",
    cell: ({ id, active }) => (
      <Group gap="xs">
        <TextLink to="/memory" search={{ stack: id }}>
          {id}
        </TextLink>
        {active && <StateBadge tone="good">Active</StateBadge>}
      </Group>
    ),
  },
  { title: "Memories", align: "right", cell: sizeOf },
  { title: "Created", align: "right", wideOnly: true, cell: ({ createdAt }) => <Time value={createdAt} /> },
  { title: "Actions", align: "right", cell: (stack) => <Actions stack={stack} /> },
];

export function StacksPage(): ReactNode {
  return (
    <MemoryFrame section="Stacks">
      <Stacks />
    </MemoryFrame>
  );
}

function Stacks(): ReactNode {
  const [query, create] = [useRpc(methods.listStacks, {}), useRpcMutation(methods.createStack)];
  const [name, setName] = useState("");
  const submit = (event: FormEvent): void => {
    event.preventDefault();
    create.mutate({ id: name.trim() }, { onSuccess: () => setName("") });
  };
  return (
    <>
      <form onSubmit={submit}>
        <Group gap="xs" align="flex-start">
          <Text c="dimmed" flex="1 1 280px">
            A stack has its own memories, documents and graph. Agents work on the active one, unless they name
            another.
          </Text>
          <TextInput
            aria-label="Name of a new stack"
            placeholder="Name of a new stack"
            w={230}
            value={name}
            onChange={({ target }) => setName(target.value)}
            error={errorAt(create.error, "/id") ?? create.error?.message}
          />
          <Button type="submit" variant="default" loading={create.isPending} disabled={!name.trim()}>
            Create
          </Button>
        </Group>
      </form>
      <Panel flush fill>
        <Loaded query={query}>
          {({ stacks }) => (
            <DataTable
              label="Stacks"
              rows={stacks}
              columns={COLUMNS}
              rowKey={({ id }) => id}
              empty={
                <Empty icon={Layers} title="No stacks">
                  Create one, and make it active.
                </Empty>
              }
            />
          )}
        </Loaded>
      </Panel>
    </>
  );
}

function Actions({ stack }: { readonly stack: Stack }): ReactNode {
  const { id, active } = stack;
  const [shown, navigate] = [useStack(), useNavigate()];
  const activate = useRpcMutation(methods.useStack);
  const detach = useRpcMutation(methods.detachStack);
  const remove = useRpcMutation(methods.deleteStack);
  const button = (
    question: Question,
    act: () => Promise<unknown>,
    done: string,
    isPending: boolean,
  ): ReactNode => {
    const onClick = async (): Promise<void> => {
      if (await confirm(question))
        await act().then(
          () => notifyDone(done),
          (error) => notifyFailure("The stack is as it was", error),
        );
    };
    return (
      <Button
        size="compact-sm"
        variant="subtle"
        color={question.destructive === false ? undefined : "red"}
        loading={isPending}
        onClick={onClick}
      >
        {question.action}
      </Button>
    );
  };
  if (active)
    return button(
      {
        title: `Detach ${id}?`,
        body: "No stack will be active. What agents write is then not kept, unless they name a stack.",
        action: "Detach",
      },
      () => detach.mutateAsync({}),
      "No stack is active",
      detach.isPending,
    );
  return (
    <Group gap={4} justify="flex-end">
      {button(
        {
          title: `Make ${id} the active stack?`,
          body: "Every agent and plugin that names no stack will read and write this one.",
          action: "Make active",
          destructive: false,
        },
        () => activate.mutateAsync({ id }),
        `${id} is the active stack`,
        activate.isPending,
      )}
      {button(
        {
          title: `Delete the stack ${id}?`,
          body: `Its memories (${sizeOf(stack)}), documents and graph are deleted. This cannot be undone.`,
          action: "Delete",
        },
        () =>
          remove
            .mutateAsync({ id })
            .then(() => (shown === id ? navigate({ to: ".", search: {}, replace: true }) : undefined)),
        `${id} is deleted`,
        remove.isPending,
      )}
    </Group>
  );
}
