import { getRouteApi } from "@tanstack/react-router";
import type { ReactNode } from "react";
import { WorkflowService } from "#gen/workflows";
import { useRpc } from "../../../api/queries.js";
import { BackLink } from "../../../ui/back-link.js";
import { ButtonLink } from "../../../ui/links.js";
import { Page } from "../../../ui/page.js";
import { partIn, searchFor } from "../places.js";
import { RunView } from "./run-view.js";

const route = getRouteApi("/workflows/runs/$id");
const { getWorkflow, getWorkflowRun } = WorkflowService.method;

/** A run by itself, since its workflow may never have been saved, or be gone. */
export function RunPage(): ReactNode {
  const { id } = route.useParams();
  const search = route.useSearch();
  const navigate = route.useNavigate();
  const name = useRpc(getWorkflowRun, { id }).data?.operation?.name ?? "";
  const saved = useRpc(getWorkflow, { name }, { enabled: name !== "" });
  return (
    <Page
      fill
      title={name ? `Run of ${name}` : "Run"}
      back={
        <BackLink to="/workflows" search={{ view: "runs" }}>
          Runs
        </BackLink>
      }
      actions={
        saved.isSuccess && (
          <ButtonLink to="/workflows/$name" params={{ name }} variant="default">
            Open the workflow
          </ButtonLink>
        )
      }
    >
      <RunView
        key={id}
        id={id}
        current={partIn(search)}
        onShow={(part) => navigate({ search: searchFor(part) })}
      />
    </Page>
  );
}
