import { Group, Modal, NativeSelect, Text } from "@mantine/core";
import { getRouteApi, useNavigate } from "@tanstack/react-router";
import { ScrollText } from "lucide-react";
import { type ReactNode, useMemo, useState } from "react";
import { AuditKind, type AuditRecord, AuditService } from "#gen/audit";
import { usePagedRpc } from "../../api/queries.js";
import { endOfDay, startOfDay } from "../../text/days.js";
import { excerpt, readable } from "../../text/excerpt.js";
import { formatCount } from "../../text/format.js";
import { FilterInput } from "../../ui/filter-input.js";
import { Facts, Panel } from "../../ui/page.js";
import { PagedList } from "../../ui/paged.js";
import { StateBadge } from "../../ui/state-badge.js";
import { Empty } from "../../ui/states.js";
import { Time } from "../../ui/time.js";
import { AccessFrame } from "./frame.js";

const route = getRouteApi("/access/audit");
const KINDS = { admin: AuditKind.ADMIN, trust: AuditKind.TRUST, refusal: AuditKind.REFUSAL };
const KIND_OPTIONS = [
  { value: "", label: "Everything" },
  { value: "admin", label: "Administration" },
  { value: "trust", label: "Changes of trust" },
  { value: "refusal", label: "Refusals" },
];
const NOBODY = "No valid token";

export function AuditPage(): ReactNode {
  const [search, navigate] = [route.useSearch(), useNavigate()];
  const set = (name: keyof typeof search, value: string | undefined): unknown =>
    navigate({ to: ".", search: (old: object) => ({ ...old, [name]: value || undefined }) });
  return (
    <AccessFrame
      section="Audit log"
      intro="Administrative acts, changes of trust and refused requests, newest first."
    >
      <Group gap="xs" mt={-12}>
        <NativeSelect
          label="Kind"
          data={KIND_OPTIONS}
          value={search.kind ?? ""}
          onChange={({ target }) => set("kind", target.value)}
        />
        <FilterInput
          label="Who"
          placeholder="operator, or client:name"
          value={search.principal}
          onChange={(value) => set("principal", value)}
        />
        <FilterInput
          label="From"
          type="date"
          asYouType
          value={search.from}
          onChange={(value) => set("from", value)}
        />
        <FilterInput
          label="To"
          type="date"
          asYouType
          value={search.to}
          onChange={(value) => set("to", value)}
        />
      </Group>
      <Records />
    </AccessFrame>
  );
}

function Records(): ReactNode {
  const { kind, principal, from, to } = route.useSearch();
  const request = {
    principal,
    kinds: kind && [KINDS[kind as keyof typeof KINDS]],
    since: startOfDay(from),
    until: endOfDay(to),
  };
  const query = usePagedRpc(AuditService.method.listAuditRecords, request, "records");
  const keys = useMemo(() => keysOf(query.data ?? []), [query.data]);
  // The record stays while its dialog fades.
  const [chosen, setChosen] = useState<{ record: AuditRecord; isOpen: boolean }>();
  return (
    <Panel flush fill>
      <PagedList
        label="Audit log"
        query={query}
        itemKey={(record) => keys.get(record) ?? ""}
        rowHeightPx={61}
        empty={<Empty icon={ScrollText} title="No record matches" />}
      >
        {(record) => <Row record={record} onClick={() => setChosen({ record, isOpen: true })} />}
      </PagedList>
      <Modal
        opened={!!chosen?.isOpen}
        onClose={() => setChosen(chosen && { ...chosen, isOpen: false })}
        title={chosen?.record.action}
        size="lg"
      >
        {chosen && <Details record={chosen.record} />}
      </Modal>
    </Panel>
  );
}

/** Records have no id, and several can share a time. */
function keysOf(records: readonly AuditRecord[]): Map<AuditRecord, string> {
  const counts = new Map<string, number>();
  return new Map(
    records.map((record) => {
      const time = `${record.time?.seconds}.${record.time?.nanos}`;
      counts.set(time, (counts.get(time) ?? 0) + 1);
      return [record, `${time} ${counts.get(time)}`];
    }),
  );
}

function Outcome({ outcome }: { readonly outcome: string }): ReactNode {
  return (
    <StateBadge tone={outcome === "OK" ? "good" : outcome === "UNFINISHED" ? "warning" : "bad"}>
      {outcome}
    </StateBadge>
  );
}

function Row({ record, onClick }: { readonly record: AuditRecord; onClick(): void }): ReactNode {
  const { time, principal, action, details, outcome, count } = record;
  const subjects = Object.entries(details)
    .filter(([name]) => name !== "session")
    .map((entry) => entry.join(": "));
  return (
    <button type="button" className="list-row" onClick={onClick}>
      <Text span c="dimmed" w={160} flex="none" visibleFrom="sm">
        <Time value={time} absolute />
      </Text>
      <span style={{ flex: 1, minWidth: 0 }}>
        <Text span display="block" truncate fw={500}>
          {action}
          {count > 1n && ` × ${formatCount(count)}`}
        </Text>
        <Text span display="block" truncate size="xs" c="dimmed" mt={4}>
          {excerpt([principal || NOBODY, ...subjects].join(" · "))}
        </Text>
      </span>
      <Outcome outcome={outcome} />
    </button>
  );
}

function Details({ record }: { readonly record: AuditRecord }): ReactNode {
  const { time, lastTime, principal, details, outcome, count } = record;
  return (
    <Facts
      facts={{
        When: <Time value={time} absolute />,
        Who: principal || NOBODY,
        Outcome: <Outcome outcome={outcome} />,
        Times: count > 1n && formatCount(count),
        "Last time": count > 1n && <Time value={lastTime} absolute />,
        ...Object.fromEntries(Object.entries(details).map(([name, value]) => [name, readable(value)])),
      }}
    />
  );
}
