// Lists that come from the daemon in pages.
import { Button } from "@mantine/core";
import type { UseInfiniteQueryResult } from "@tanstack/react-query";
import { type ReactNode, useEffect, useEffectEvent } from "react";
import { type Column, DataTable } from "./data-table.js";
import { Loaded } from "./states.js";
import { VirtualList } from "./virtual-list.js";

type Pages<Item> = UseInfiniteQueryResult<Item[]>;

const REFRESH_MS = 5000;
/** A refresh asks for every page again, so it stops once someone has scrolled this far. */
const MAX_REFRESHED_ITEMS = 300;

function useRefresh(query: Pages<unknown>): void {
  const refresh = useEffectEvent(() => {
    const { data, isFetching, refetch } = query;
    if (data && data.length <= MAX_REFRESHED_ITEMS && !isFetching && !document.hidden) void refetch();
  });
  useEffect(() => {
    const timer = setInterval(() => refresh(), REFRESH_MS);
    return () => clearInterval(timer);
  }, []);
}

interface PagedListProps<Item> {
  readonly label: string;
  readonly query: Pages<Item>;
  itemKey(item: Item): string;
  readonly rowHeightPx: number;
  readonly empty: ReactNode;
  children(item: Item): ReactNode;
}

/** It loads the next page when its end comes into view. */
export function PagedList<Item>({ query, empty, ...list }: PagedListProps<Item>): ReactNode {
  useRefresh(query);
  const loadMore = (): unknown => query.hasNextPage && query.fetchNextPage();
  return (
    <Loaded query={query}>
      {(items) =>
        items.length === 0 ? empty : <VirtualList {...list} items={items} onEndReached={loadMore} />
      }
    </Loaded>
  );
}

interface PagedTableProps<Row> {
  readonly label: string;
  readonly query: Pages<Row>;
  readonly columns: readonly Column<Row>[];
  rowKey(row: Row): string;
  readonly empty: ReactNode;
}

/** It loads the next page on request. */
export function PagedTable<Row>({ query, ...table }: PagedTableProps<Row>): ReactNode {
  useRefresh(query);
  return (
    <>
      <Loaded query={query}>{(rows) => <DataTable {...table} rows={rows} />}</Loaded>
      {query.hasNextPage && (
        <Button
          variant="subtle"
          fullWidth
          radius={0}
          flex="none"
          loading={query.isFetchingNextPage}
          onClick={() => query.fetchNextPage()}
        >
          Show more
        </Button>
      )}
    </>
  );
}
