import { Text } from "@mantine/core";
import { SearchX } from "lucide-react";
import type { ReactNode } from "react";
import { type SearchHit, SearchService } from "#gen/search";
import { useRpc } from "../../../api/queries.js";
import { excerpt } from "../../../text/excerpt.js";
import { parseJson } from "../../../text/json.js";
import { Empty, Loaded } from "../../../ui/states.js";
import { useStack } from "../stack.js";

const MAX_PASSAGES = 30;

export function Passages({ words }: { readonly words: string }): ReactNode {
  const request = { query: words, corpora: ["chunks"], limit: MAX_PASSAGES, stackId: useStack() };
  const query = useRpc(SearchService.method.search, request, { keepPrevious: true });
  return (
    <Loaded query={query}>
      {({ hits }) =>
        hits.length === 0 ? (
          <Empty icon={SearchX} title="No passage matches" />
        ) : (
          <ul aria-label="Passages" style={{ margin: 0, padding: 0 }}>
            {hits.map((hit) => (
              <li key={hit.id} className="list-row">
                <div className="prose">
                  <Text fw={600}>{excerpt(placeOf(hit))}</Text>
                  <Text>{excerpt(hit.content, 2000)}</Text>
                </div>
              </li>
            ))}
          </ul>
        )
      }
    </Loaded>
  );
}

function placeOf({ metadataJson }: SearchHit): string {
  const { document_name: name, page, line } = parseJson(metadataJson) as Record<string, unknown>;
  return [name, page ? `page ${page}` : line && `line ${line}`].filter(Boolean).join(", ");
}
