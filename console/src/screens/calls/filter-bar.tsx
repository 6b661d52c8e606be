import { Button, NativeSelect } from "@mantine/core";
import { type ReactNode, useId, useMemo } from "react";
import { FilterInput } from "../../ui/filter-input.js";
import classes from "./calls.module.css";
import { type Filter, fromLocalTime, isFiltered, NO_FILTER, toLocalTime } from "./filter.js";
import { useLatestCalls } from "./history.js";
import { namesTool, OUTCOMES, type Outcome } from "./outcomes.js";

interface FilterBarProps {
  readonly filter: Filter;
  onChange(changes: Filter): void;
}

export function FilterBar({ filter, onChange }: FilterBarProps): ReactNode {
  const { data: latest } = useLatestCalls();
  const seen = useMemo(() => {
    // A refused call may name a tool that does not exist, in any characters.
    const calls = latest?.filter(namesTool);
    const valuesOf = (field: "tool" | "caller"): string[] =>
      [...new Set(calls?.map((call) => call[field]))].filter(Boolean).sort();
    return { tools: valuesOf("tool"), callers: valuesOf("caller") };
  }, [latest]);
  return (
    <search className={classes.filters} aria-label="Filters">
      <NameField
        label="Tool"
        placeholder="An id, a word, or crm.*"
        suggestions={seen.tools}
        value={filter.tool}
        onChange={(tool) => onChange({ tool })}
      />
      <NameField
        label="Caller"
        placeholder="Such as client:agent"
        suggestions={seen.callers}
        value={filter.caller}
        onChange={(caller) => onChange({ caller })}
      />
      <NativeSelect
        label="Outcome"
        size="xs"
        data={[{ value: "", label: "Any" }, ...OUTCOMES]}
        value={filter.outcome ?? ""}
        onChange={({ target }) => onChange({ outcome: (target.value as Outcome) || undefined })}
      />
      <TimeField label="From" value={filter.since} onChange={(since) => onChange({ since })} />
      <TimeField label="Until" value={filter.until} onChange={(until) => onChange({ until })} />
      <Button variant="default" size="xs" disabled={!isFiltered(filter)} onClick={() => onChange(NO_FILTER)}>
        Clear
      </Button>
    </search>
  );
}

interface FieldProps {
  readonly label: string;
  readonly value: string | undefined;
  onChange(value: string | undefined): void;
}

function NameField({
  suggestions,
  ...rest
}: FieldProps & { readonly placeholder: string; readonly suggestions: readonly string[] }): ReactNode {
  const listId = useId();
  return (
    <div className={classes.wideFilter}>
      <FilterInput {...rest} asYouType size="xs" spellCheck={false} autoComplete="off" list={listId} />
      <datalist id={listId}>
        {suggestions.map((name) => (
          <option key={name} value={name} />
        ))}
      </datalist>
    </div>
  );
}

function TimeField({ label, value, onChange }: FieldProps): ReactNode {
  return (
    <FilterInput
      asYouType
      label={label}
      size="xs"
      type="datetime-local"
      step={1}
      max="9999-12-31T23:59:59"
      value={toLocalTime(value)}
      onChange={(local) => onChange(local && fromLocalTime(local))}
    />
  );
}
