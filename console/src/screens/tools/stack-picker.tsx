import { NativeSelect, TextInput } from "@mantine/core";
import type { ReactNode } from "react";
import { StackService } from "#gen/stacks";
import { useRpc } from "../../api/queries.js";
import { useCan, useIdentity } from "../../api/session.js";
import styles from "./tools.module.css";

const { listStacks } = StackService.method;

interface StackPickerProps {
  /** Empty means the active stack. */
  readonly value: string;
  onChange(value: string): void;
}

export function StackPicker({ value, onChange }: StackPickerProps): ReactNode {
  const { stackIds } = useIdentity();
  const mayList = useCan()(listStacks);
  const stacks = useRpc(listStacks, {}, { enabled: mayList }).data?.stacks;
  const control = {
    label: "Stack",
    className: styles.stack,
    value,
    onChange: ({ target }: { target: { value: string } }) => onChange(target.value.trim()),
  };
  // A token for every stack is not told their names.
  if (!mayList && stackIds.length === 0) return <TextInput {...control} placeholder="The active one" />;
  const active = stacks?.find((stack) => stack.active)?.id;
  const names = new Set([...(stacks?.map(({ id }) => id) ?? stackIds), value].filter(Boolean));
  const unnamed = active ? `Active (${active})` : stacks ? "None" : "Default";
  return <NativeSelect {...control} data={[{ value: "", label: unnamed }, ...names]} />;
}
