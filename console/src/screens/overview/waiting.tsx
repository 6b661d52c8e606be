import { Text } from "@mantine/core";
import type { UseQueryResult } from "@tanstack/react-query";
import { Link } from "@tanstack/react-router";
import type { ReactNode } from "react";
import type { ListApprovalsResponse } from "#gen/approvals";
import { TextLink } from "../../ui/links.js";
import { Panel } from "../../ui/page.js";
import { Loaded } from "../../ui/states.js";
import { Time } from "../../ui/time.js";
import classes from "./overview.module.css";

const MAX_SHOWN = 6;

export function Waiting({ query }: { readonly query: UseQueryResult<ListApprovalsResponse> }): ReactNode {
  const hasMore = (query.data?.approvals.length ?? 0) > MAX_SHOWN || Boolean(query.data?.nextPageToken);
  return (
    <Panel
      title="Waiting for approval"
      flush
      actions={hasMore && <TextLink to="/approvals">See all</TextLink>}
    >
      <Loaded query={query}>
        {({ approvals }) => (
          <div className={classes.rows}>
            {approvals.length === 0 && (
              <Text c="dimmed" p="md">
                No call is waiting.
              </Text>
            )}
            {approvals.slice(0, MAX_SHOWN).map(({ id, tool, caller, requestedAt }) => (
              <Link key={id} to="/approvals/$id" params={{ id }} className="list-row">
                <Text flex={1} truncate>
                  <span className="mono">{tool}</span> for {caller}
                </Text>
                <Text size="xs" c="dimmed">
                  <Time value={requestedAt} />
                </Text>
              </Link>
            ))}
          </div>
        )}
      </Loaded>
    </Panel>
  );
}
