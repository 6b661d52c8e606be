// How the form library lays out objects, lists and unions.
import { ActionIcon, Button, Group, NativeSelect, Stack } from "@mantine/core";
import type { FormProps } from "@rjsf/core";
import type {
  ArrayFieldItemTemplateProps,
  ArrayFieldTemplateProps,
  FieldTemplateProps,
  MultiSchemaFieldTemplateProps,
  ObjectFieldTemplateProps,
  WidgetProps,
} from "@rjsf/utils";
import { ArrowDown, ArrowUp, Plus, X } from "lucide-react";
import { Fragment, type ReactNode, useContext } from "react";
import { ParentContext } from "./context.js";

function FieldTemplate({ children }: FieldTemplateProps): ReactNode {
  return <Stack gap="sm">{children}</Stack>;
}

function ObjectFieldTemplate({ properties }: ObjectFieldTemplateProps): ReactNode {
  return properties.map(({ name, content }) => <Fragment key={name}>{content}</Fragment>);
}

function ArrayFieldTemplate({ items, canAdd, onAddClick, disabled }: ArrayFieldTemplateProps): ReactNode {
  const label = useContext(ParentContext)?.label;
  return (
    <Stack gap="xs">
      {items}
      {canAdd && (
        <div>
          <Button
            variant="default"
            size="xs"
            leftSection={<Plus size={14} aria-hidden />}
            aria-label={`Add to ${label}`}
            disabled={disabled}
            onClick={onAddClick}
          >
            Add
          </Button>
        </div>
      )}
    </Stack>
  );
}

function ArrayFieldItemTemplate({
  children,
  index,
  buttonsProps: item,
}: ArrayFieldItemTemplateProps): ReactNode {
  const name = `${useContext(ParentContext)?.label} ${index + 1}`;
  const buttons = [
    { label: `Move ${name} up`, Icon: ArrowUp, isOn: item.hasMoveUp, act: item.onMoveUpItem },
    { label: `Move ${name} down`, Icon: ArrowDown, isOn: item.hasMoveDown, act: item.onMoveDownItem },
    { label: `Remove ${name}`, Icon: X, isOn: item.hasRemove, act: item.onRemoveItem },
  ];
  return (
    <Group gap={2} wrap="nowrap" align="flex-start">
      <div style={{ flex: 1, minWidth: 0, marginRight: 4 }}>{children}</div>
      {buttons.map(({ label, Icon, isOn, act }) => (
        <ActionIcon
          key={label}
          variant="subtle"
          color="gray"
          mt={4}
          aria-label={label}
          title={label}
          bg={isOn ? undefined : "none"}
          disabled={!isOn || item.disabled}
          onClick={act}
        >
          <Icon size={15} aria-hidden />
        </ActionIcon>
      ))}
    </Group>
  );
}

function MultiSchemaFieldTemplate({ selector, optionSchemaField }: MultiSchemaFieldTemplateProps): ReactNode {
  return (
    <>
      {selector}
      {optionSchemaField}
    </>
  );
}

/** The library uses it only to choose the option of a union. */
function SelectWidget({ options, value, disabled, onChange }: WidgetProps): ReactNode {
  const label = useContext(ParentContext)?.label;
  return (
    <NativeSelect
      aria-label={`Kind of ${label || "input"}`}
      value={value}
      disabled={disabled}
      onChange={({ target }) => onChange(target.value)}
    >
      {options.enumOptions?.map((option) => (
        <option key={option.value} value={option.value}>
          {String(option.label)}
        </option>
      ))}
    </NativeSelect>
  );
}

export const LAYOUT: Pick<FormProps, "templates" | "widgets"> = {
  templates: {
    FieldTemplate,
    ObjectFieldTemplate,
    ArrayFieldTemplate,
    ArrayFieldItemTemplate,
    MultiSchemaFieldTemplate,
  },
  widgets: { SelectWidget },
};
