import { Button, Group, NativeSelect, SimpleGrid, Text } from "@mantine/core";
import { getRouteApi, useNavigate } from "@tanstack/react-router";
import { ListFilter, Search } from "lucide-react";
import { type ReactNode, useState } from "react";
import { useIdentity } from "../../../api/session.js";
import { FilterInput } from "../../../ui/filter-input.js";
import { KINDS } from "../record.js";

const route = getRouteApi("/memory/");

const MORE = [
  { name: "source", label: "Source", placeholder: "plugin:name" },
  { name: "tag", label: "Tag" },
  { name: "context", label: "Context" },
  { name: "thread", label: "Thread" },
  { name: "from", label: "From", type: "date", asYouType: true },
  { name: "to", label: "To", type: "date", asYouType: true },
] as const;

const SHOW = [
  { value: "", label: "Any state" },
  { value: "disputed", label: "Disputed" },
  { value: "suspect", label: "Suspect" },
];

export function Filters(): ReactNode {
  const [search, navigate, { principal }] = [route.useSearch(), useNavigate(), useIdentity()];
  const { stack, ...filters } = search;
  const moreCount = MORE.filter(({ name }) => search[name]).length;
  const [isOpen, setOpen] = useState(moreCount > 0);
  const set = (name: keyof typeof filters, value: string | undefined, replace = false): unknown =>
    navigate({ to: ".", search: (old: object) => ({ ...old, [name]: value || undefined }), replace });
  const isSearch = search.q !== undefined;
  return (
    <>
      <Group gap="xs">
        <FilterInput
          type="search"
          aria-label="Search memories"
          placeholder="Search with words or a question"
          leftSection={<Search size={16} aria-hidden />}
          flex="1 1 240px"
          asYouType
          value={search.q}
          onChange={(q) => set("q", q, isSearch && q !== undefined)}
        />
        <NativeSelect
          aria-label="Kind"
          data={[{ value: "", label: "Any kind" }, ...Object.keys(KINDS)]}
          value={search.kind ?? ""}
          onChange={({ target }) => set("kind", target.value)}
        />
        <NativeSelect
          aria-label="State"
          data={principal === "operator" ? [...SHOW, { value: "hidden", label: "Hidden ones too" }] : SHOW}
          disabled={isSearch}
          value={search.show ?? ""}
          onChange={({ target }) => set("show", target.value)}
        />
        <Button
          variant="default"
          leftSection={<ListFilter size={16} aria-hidden />}
          aria-expanded={isOpen}
          onClick={() => setOpen(!isOpen)}
        >
          More filters{moreCount > 0 && ` (${moreCount})`}
        </Button>
        {Object.values(filters).some(Boolean) && (
          <Button variant="subtle" onClick={() => navigate({ to: ".", search: { stack } })}>
            Clear
          </Button>
        )}
      </Group>
      {isOpen && (
        <SimpleGrid cols={{ base: 2, sm: 3, lg: 6 }} spacing="xs" verticalSpacing="xs">
          {MORE.map(({ name, ...props }) => (
            <FilterInput
              key={name}
              {...props}
              size="xs"
              disabled={isSearch && (name === "source" || name === "tag")}
              value={search[name]}
              onChange={(value) => set(name, value)}
            />
          ))}
        </SimpleGrid>
      )}
      {isSearch && (
        <Text size="xs" c="dimmed">
          The best matches come first. A search leaves out superseded and hidden memories, and does not filter
          by state, source or tag.
        </Text>
      )}
    </>
  );
}
