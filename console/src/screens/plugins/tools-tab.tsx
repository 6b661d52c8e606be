import { Stack } from "@mantine/core";
import type { UseQueryResult } from "@tanstack/react-query";
import { Wrench } from "lucide-react";
import type { ReactNode } from "react";
import type { ListWithheldToolsResponse, PluginStatus } from "#gen/admin";
import { TextLink } from "../../ui/links.js";
import { Panel } from "../../ui/page.js";
import { Empty, Loaded } from "../../ui/states.js";
import { VirtualList } from "../../ui/virtual-list.js";
import { WithheldTools } from "./withheld-tools.js";

const ROW_HEIGHT_PX = 40;
const ROWS_IN_VIEW = 11.5;

interface ToolsTabProps {
  readonly plugin: PluginStatus;
  readonly withheld: UseQueryResult<ListWithheldToolsResponse>;
}

export function ToolsTab({ plugin: { name, state, tools: ids }, withheld }: ToolsTabProps): ReactNode {
  return (
    <Stack>
      <Loaded query={withheld}>
        {({ tools }) => tools.length > 0 && <WithheldTools name={name} tools={tools} />}
      </Loaded>
      <Panel title="Tools on offer" flush>
        {ids.length === 0 ? (
          <Empty title="It offers no tools" icon={Wrench}>
            {state !== "active" && state !== "idle" && "A plugin tells of its tools once it is active."}
          </Empty>
        ) : (
          <VirtualList
            label="Tools on offer"
            items={ids}
            itemKey={(id) => id}
            rowHeightPx={ROW_HEIGHT_PX}
            height={Math.min(ids.length, ROWS_IN_VIEW) * ROW_HEIGHT_PX}
          >
            {(id) => (
              <div className="list-row" style={{ height: ROW_HEIGHT_PX }}>
                <TextLink to="/tools/$id" params={{ id }} ff="monospace" mr="auto" truncate>
                  {id}
                </TextLink>
                <TextLink to="/calls" search={{ tool: id }} aria-label={`Calls of ${id}`}>
                  Calls
                </TextLink>
              </div>
            )}
          </VirtualList>
        )}
      </Panel>
    </Stack>
  );
}
