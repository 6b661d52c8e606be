import { useThrottledCallback } from "@mantine/hooks";
import { getRouteApi } from "@tanstack/react-router";
import { ScrollText, Search, SearchX } from "lucide-react";
import { type ReactNode, useMemo, useRef, useState } from "react";
import { AdminService } from "#gen/admin";
import { useStream } from "../../api/streams.js";
import { CopyButton } from "../../ui/copy-button.js";
import { FilterInput } from "../../ui/filter-input.js";
import { Panel } from "../../ui/page.js";
import { StateBadge } from "../../ui/state-badge.js";
import { Empty, Failed } from "../../ui/states.js";
import { appendLines, type LogLine, MAX_LINES } from "./log-lines.js";
import { LogView } from "./log-view.js";

const route = getRouteApi("/plugins/$name");
/** A plugin may print thousands of lines a second, and the page is drawn only this often. */
const DRAW_EVERY_MS = 150;

export function LogTab({ name }: { readonly name: string }): ReactNode {
  const { find = "" } = route.useSearch();
  const navigate = route.useNavigate();
  const received = useRef<readonly LogLine[]>([]);
  const [lines, setLines] = useState(received.current);
  const draw = useThrottledCallback(() => setLines(received.current), DRAW_EVERY_MS);
  const { status, error } = useStream(
    AdminService.method.readPluginLog,
    { name, lines: MAX_LINES, follow: true },
    {
      onMessage(batch, isFirst) {
        received.current = appendLines(isFirst ? [] : received.current, batch.lines);
        draw();
      },
    },
  );
  const shown = useMemo(() => {
    const wanted = find.toLowerCase();
    return lines.filter(({ text }) => text.toLowerCase().includes(wanted));
  }, [lines, find]);

  if (status === "failed") return <Failed title="The log cannot be read" error={error} />;
  return (
    <Panel
      title="Log"
      flush
      actions={
        <>
          <StateBadge tone={status === "open" ? "good" : "warning"}>
            {status === "open" ? "Live" : "Connecting"}
          </StateBadge>
          <FilterInput
            asYouType
            type="search"
            size="xs"
            aria-label="Filter the lines"
            placeholder="Filter"
            leftSection={<Search size={14} aria-hidden />}
            value={find}
            onChange={(text) =>
              navigate({ search: { tab: "log", find: text }, replace: true, resetScroll: false })
            }
          />
          <CopyButton text={shown.map(({ text }) => text).join("\n")} label="Copy the lines" />
        </>
      }
    >
      {shown.length > 0 ? (
        <LogView key={find} label="Log lines" lines={shown} maxHeight="max(240px, 100dvh - 300px)" />
      ) : lines.length > 0 ? (
        <Empty title="No line matches" icon={SearchX} />
      ) : (
        <Empty title="Nothing is logged yet" icon={ScrollText}>
          What the plugin prints appears here, with its secrets masked.
        </Empty>
      )}
    </Panel>
  );
}
