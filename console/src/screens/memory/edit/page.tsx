import { getRouteApi } from "@tanstack/react-router";
import type { ReactNode } from "react";
import { MemoryService } from "#gen/memory";
import { useCan } from "../../../api/session.js";
import { BackLink } from "../../../ui/back-link.js";
import { Page } from "../../../ui/page.js";
import { Empty, Loaded } from "../../../ui/states.js";
import { kindOf } from "../record.js";
import { useStack } from "../stack.js";
import { useMemory } from "../use-memory.js";
import { MemoryForm } from "./form.js";

const { writeMemories } = MemoryService.method;
const route = getRouteApi("/memory/$id/correct");
const FORBIDDEN = <Empty title="Your token may not write memories" />;

export function AddPage(): ReactNode {
  const [stack, can] = [useStack(), useCan()];
  return (
    <Page
      title="Add a memory"
      description={`It goes into ${stack ? `the stack ${stack}` : "the active stack"}, with you as its source.`}
      back={
        <BackLink to="/memory" search={{ stack }}>
          Memory
        </BackLink>
      }
    >
      {can(writeMemories) ? <MemoryForm /> : FORBIDDEN}
    </Page>
  );
}

export function CorrectPage(): ReactNode {
  const { id } = route.useParams();
  const [stack, can, query] = [useStack(), useCan(), useMemory(id)];
  const isUpdate = kindOf(query.data?.memory?.record) === "relationship";
  return (
    <Page
      title={isUpdate ? "Update a relationship" : "Correct a memory"}
      description={
        isUpdate
          ? "Only the fields that you change are written."
          : "Your version is a new memory. The old one stays on record."
      }
      back={
        <BackLink to="/memory/$id" params={{ id }} search={{ stack }}>
          The memory
        </BackLink>
      }
    >
      <Loaded query={query}>
        {({ memory }) => {
          if (!memory) return <Empty title="There is no such memory" />;
          return can(writeMemories) ? <MemoryForm key={id} corrects={memory} /> : FORBIDDEN;
        }}
      </Loaded>
    </Page>
  );
}
