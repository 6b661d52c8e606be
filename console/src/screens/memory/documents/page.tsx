import { ActionIcon, Badge, Checkbox, Group, Popover, Text } from "@mantine/core";
import { getRouteApi, useNavigate } from "@tanstack/react-router";
import { FileText, Search, Trash2, TriangleAlert } from "lucide-react";
import type { ReactNode } from "react";
import { type Document, ImportService } from "#gen/import";
import { MemoryService } from "#gen/memory";
import { usePagedRpc, useRpcMutation } from "../../../api/queries.js";
import { useCan, useIdentity } from "../../../api/session.js";
import { excerpt, readable } from "../../../text/excerpt.js";
import { formatBytes, formatCount } from "../../../text/format.js";
import { confirm } from "../../../ui/confirm.js";
import { FilterInput } from "../../../ui/filter-input.js";
import { notifyDone, notifyFailure } from "../../../ui/notify.js";
import { Panel } from "../../../ui/page.js";
import { PagedList } from "../../../ui/paged.js";
import { StateBadge } from "../../../ui/state-badge.js";
import { Empty } from "../../../ui/states.js";
import { Time } from "../../../ui/time.js";
import { MemoryFrame } from "../frame.js";
import { useStack } from "../stack.js";
import { Importer } from "./importer.js";
import { Passages } from "./passages.js";

const { listDocuments, deleteDocument } = ImportService.method;
const route = getRouteApi("/memory/documents");

export function DocumentsPage(): ReactNode {
  return (
    <MemoryFrame section="Documents">
      <Importer />
      <Documents />
    </MemoryFrame>
  );
}

function Documents(): ReactNode {
  const [{ q, hidden = false }, navigate] = [route.useSearch(), useNavigate()];
  const isOperator = useIdentity().principal === "operator";
  // Passages are searched with the permission to read memories.
  const maySearch = useCan()(MemoryService.method.searchMemories);
  const query = usePagedRpc(listDocuments, { stackId: useStack(), includeDistrusted: hidden }, "documents");
  const empty = (
    <Empty icon={FileText} title="No documents yet">
      What you import into this stack appears here.
    </Empty>
  );
  return (
    <>
      {maySearch && (
        <Group>
          <FilterInput
            type="search"
            aria-label="Search documents"
            placeholder="Search what the documents say"
            leftSection={<Search size={16} aria-hidden />}
            flex="1 1 240px"
            asYouType
            value={q}
            onChange={(next) =>
              navigate({ to: ".", search: (old: object) => ({ ...old, q: next }), replace: !!q && !!next })
            }
          />
          {isOperator && (
            <Checkbox
              radius="sm"
              label="List those of distrusted sources too"
              disabled={!!q}
              checked={hidden}
              onChange={() => navigate({ to: ".", search: (old: object) => ({ ...old, hidden: !hidden }) })}
            />
          )}
        </Group>
      )}

      <Panel flush fill>
        {q && maySearch ? (
          <Passages words={q} />
        ) : (
          <PagedList label="Documents" query={query} itemKey={({ id }) => id} rowHeightPx={61} empty={empty}>
            {(document) => <Row document={document} />}
          </PagedList>
        )}
      </Panel>
    </>
  );
}

function Row({ document }: { readonly document: Document }): ReactNode {
  const { id, format, sizeBytes, state, chunkCount, source, createdAt, warnings } = document;
  const [stackId, { principal }, remove] = [useStack(), useIdentity(), useRpcMutation(deleteDocument)];
  const name = excerpt(document.name);
  const ask = async (): Promise<void> => {
    if (
      !(await confirm({
        title: `Delete ${name}?`,
        body: "Searches will no longer find what it says. This cannot be undone.",
        action: "Delete",
      }))
    )
      return;
    await remove.mutateAsync({ id, stackId }).then(
      () => notifyDone(`${name} is deleted`),
      (error) => notifyFailure(`${name} was not deleted`, error),
    );
  };
  return (
    <div className="list-row">
      <Badge w={92} flex="none" visibleFrom="sm">
        {format}
      </Badge>
      <div style={{ flex: 1, minWidth: 0 }}>
        <Text truncate>{name}</Text>
        <Text truncate size="xs" c="dimmed" mt={4}>
          <Time value={createdAt} /> · {source} · {formatBytes(sizeBytes)} · {formatCount(chunkCount)}{" "}
          {chunkCount === 1 ? "passage" : "passages"}
        </Text>
      </div>
      {state !== "ready" && <StateBadge tone="busy">Indexing</StateBadge>}
      {warnings.length > 0 && (
        <Popover width={340} position="bottom-end" shadow="md">
          <Popover.Target>
            <ActionIcon variant="subtle" color="yellow.8" aria-label={`Warnings about ${name}`}>
              <TriangleAlert size={16} aria-hidden />
            </ActionIcon>
          </Popover.Target>
          <Popover.Dropdown className="prose">{readable(warnings.join("\n"))}</Popover.Dropdown>
        </Popover>
      )}
      {[source, "operator"].includes(principal) && (
        <ActionIcon
          variant="subtle"
          color="gray"
          aria-label={`Delete ${name}`}
          loading={remove.isPending}
          onClick={ask}
        >
          <Trash2 size={16} aria-hidden />
        </ActionIcon>
      )}
    </div>
  );
}
