// The stack that the screen works on.
import { NativeSelect, Text } from "@mantine/core";
import { getRouteApi, Outlet, useNavigate } from "@tanstack/react-router";
import { createContext, type ReactNode, use } from "react";
import { StackService } from "#gen/stacks";
import { useRpc } from "../../api/queries.js";
import { useCan, useIdentity } from "../../api/session.js";
import { FilterInput } from "../../ui/filter-input.js";
import { Page } from "../../ui/page.js";
import { Loaded } from "../../ui/states.js";

const { listStacks } = StackService.method;
const route = getRouteApi("/memory");
const StackContext = createContext<string | undefined>(undefined);

/** Undefined if none is active, or if a token, which cannot list them, leaves the choice to the daemon. */
export function useStack(): string | undefined {
  return use(StackContext);
}

/** The stack is named in each request and link, so that what is done goes to the stack that is shown. */
export function StackScope(): ReactNode {
  const named = route.useSearch({ select: ({ stack }) => stack });
  const { stackIds } = useIdentity();
  const mayList = useCan()(listStacks);
  const stacks = useRpc(listStacks, {}, { enabled: mayList });
  if (mayList && !named && !stacks.data)
    return (
      <Page title="Memory">
        <Loaded query={stacks}>{() => null}</Loaded>
      </Page>
    );
  const stack = named ?? stacks.data?.stacks.find(({ active }) => active)?.id ?? stackIds[0];
  return (
    <StackContext value={stack}>
      <Outlet />
    </StackContext>
  );
}

export function StackSwitcher(): ReactNode {
  const [stack, navigate, { stackIds }] = [useStack(), useNavigate(), useIdentity()];
  const mayList = useCan()(listStacks);
  const { data } = useRpc(listStacks, {}, { enabled: mayList });
  // The other params go, since they name things in the stack that is left.
  const choose = (next: string | undefined): unknown => navigate({ to: ".", search: { stack: next } });
  const shared = {
    "aria-label": "Stack",
    w: 230,
    leftSection: <Text c="dimmed">Stack</Text>,
    leftSectionWidth: 58,
    leftSectionPointerEvents: "none",
  } as const;
  if (!mayList && stackIds.length === 0)
    return <FilterInput {...shared} placeholder="The active one" value={stack} onChange={choose} />;
  const options = (data?.stacks ?? stackIds.map((id) => ({ id, active: false }))).map(({ id, active }) => ({
    value: id,
    label: active ? `${id} (active)` : id,
  }));
  if (!options.some(({ value }) => value === stack))
    options.unshift({ value: stack ?? "", label: stack ?? "Choose one" });
  return (
    <NativeSelect
      {...shared}
      data={options}
      value={stack ?? ""}
      onChange={({ target }) => choose(target.value)}
    />
  );
}
