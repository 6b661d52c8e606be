import { Button, Drawer } from "@mantine/core";
import { getRouteApi, useNavigate, useParams } from "@tanstack/react-router";
import { Pause, Play } from "lucide-react";
import { type ReactNode, useState } from "react";
import { Page } from "../../ui/page.js";
import { CallDetails } from "./call-details.js";
import { CallList } from "./call-list.js";
import type { Filter } from "./filter.js";
import { FilterBar } from "./filter-bar.js";

const route = getRouteApi("/calls");

export function CallsPage(): ReactNode {
  const search = route.useSearch();
  const { paused, ...filter } = search;
  const { id } = useParams({ strict: false });
  const navigate = useNavigate();
  const [attempt, setAttempt] = useState(0);
  const change = (changes: Filter): void =>
    void navigate({ to: ".", search: (before) => ({ ...before, ...changes }) });
  const Icon = paused ? Play : Pause;
  return (
    <Page
      title="Calls"
      description="What was called, by whom, and how it ended."
      fill
      actions={
        <Button
          variant="default"
          leftSection={<Icon size={15} aria-hidden />}
          onClick={() => navigate({ to: "/calls", search: { ...filter, paused: !paused }, replace: true })}
        >
          {paused ? "Resume" : "Pause"}
        </Button>
      }
    >
      <FilterBar filter={filter} onChange={change} />
      <CallList
        key={JSON.stringify([filter, attempt])}
        filter={filter}
        isPaused={paused ?? false}
        isCovered={id !== undefined}
        onFilter={change}
        onRetry={() => setAttempt(attempt + 1)}
      />
      <Drawer
        opened={id !== undefined}
        onClose={() => navigate({ to: "/calls", search })}
        title="Call"
        position="right"
        size={860}
        overlayProps={{ backgroundOpacity: 0.25 }}
        transitionProps={{ exitDuration: 0 }}
      >
        {id !== undefined && <CallDetails id={id} />}
      </Drawer>
    </Page>
  );
}
