import {
  Button,
  Checkbox,
  Group,
  MultiSelect,
  NativeSelect,
  Radio,
  SimpleGrid,
  Stack,
  TagsInput,
  TextInput,
} from "@mantine/core";
import { type FormEvent, type ReactNode, useState } from "react";
import { StackService } from "#gen/stacks";
import { type CreateTokenResponse, type TokenPermission, TokenService } from "#gen/tokens";
import { useRpc, useRpcMutation } from "../../../api/queries.js";
import { errorAt, FormFailure } from "../../../ui/field-errors.js";
import { ButtonLink } from "../../../ui/links.js";
import { Panel } from "../../../ui/page.js";
import { useUnsavedGuard } from "../../../ui/unsaved.js";
import { callsTools, requestOf, type TokenDraft } from "./request.js";

interface TokenFormProps {
  readonly offered: readonly TokenPermission[];
  onMade(made: CreateTokenResponse): void;
}

const LIFETIMES = Object.entries({
  Never: 0,
  "In an hour": 1,
  "In a day": 24,
  "In 7 days": 7 * 24,
  "In 30 days": 30 * 24,
  "In 90 days": 90 * 24,
  "In a year": 365 * 24,
}).map(([label, hours]) => ({ label, value: String(hours) }));

export function TokenForm({ offered, onMade }: TokenFormProps): ReactNode {
  const [first] = useState<TokenDraft>({
    name: "",
    isConfined: false,
    permissions: offered.filter(({ isDefault }) => isDefault).map(({ name }) => name),
    patterns: [],
    stackIds: [],
    lifetimeHours: 0,
  });
  const [draft, setDraft] = useState(first);
  const [wasEmpty, setWasEmpty] = useState(false);
  const stacks = useRpc(StackService.method.listStacks, {});
  const make = useRpcMutation(TokenService.method.createToken);
  useUnsavedGuard(draft !== first);
  const set = (change: Partial<TokenDraft>): void => setDraft((old) => ({ ...old, ...change }));
  const request = requestOf(draft);
  const lacksRights = wasEmpty && !request;
  const submit = (event: FormEvent): void => {
    event.preventDefault();
    setWasEmpty(!request);
    if (request) make.mutate(request, { onSuccess: onMade });
  };
  return (
    <form onSubmit={submit} noValidate>
      <Stack maw={860}>
        <Panel>
          <SimpleGrid cols={{ base: 1, sm: 3 }}>
            <TextInput
              label="Name"
              description="Its holder acts as client:name"
              required
              value={draft.name}
              onChange={({ target }) => set({ name: target.value })}
              error={errorAt(make.error, "/name")}
            />
            <MultiSelect
              label="Stacks"
              description="The only ones that it may use"
              placeholder={draft.stackIds.length === 0 ? "All" : undefined}
              searchable
              data={stacks.data?.stacks.map(({ id }) => id)}
              value={draft.stackIds}
              onChange={(stackIds) => set({ stackIds })}
              error={errorAt(make.error, "/stack_ids") ?? stacks.error?.message}
            />
            <NativeSelect
              label="Expires"
              description="You can revoke it sooner"
              data={LIFETIMES}
              value={String(draft.lifetimeHours)}
              onChange={({ target }) => set({ lifetimeHours: Number(target.value) })}
            />
          </SimpleGrid>
        </Panel>
        <Panel title="What it may do">
          <Stack>
            <Radio.Group
              aria-label="What it may do"
              value={draft.isConfined ? "tools" : "permissions"}
              onChange={(value) => set({ isConfined: value === "tools" })}
            >
              <Group>
                <Radio value="permissions" label="Use these permissions" />
                <Radio value="tools" label="Call certain tools, and nothing else" />
              </Group>
            </Radio.Group>
            {!draft.isConfined && (
              <Checkbox.Group
                label="Permissions"
                value={draft.permissions}
                onChange={(permissions) => set({ permissions })}
                error={lacksRights && "Choose at least one"}
              >
                <SimpleGrid cols={{ base: 1, sm: 2, md: 3 }} verticalSpacing="xs" my="xs">
                  {offered.map(({ name, description }) => (
                    <Checkbox radius="sm" key={name} value={name} label={name} description={description} />
                  ))}
                </SimpleGrid>
                <Button
                  size="compact-xs"
                  variant="default"
                  mb={4}
                  onClick={() => set({ permissions: draft.permissions.length > 0 ? [] : first.permissions })}
                >
                  {draft.permissions.length > 0 ? "Clear all" : "Choose the defaults"}
                </Button>
              </Checkbox.Group>
            )}
            {callsTools(draft) && (
              <TagsInput
                label="Tools"
                description="Ids or patterns, with Enter after each. * stands for any text and a leading ! excludes, as in memory.* and !memory.forget"
                placeholder={draft.isConfined || draft.patterns.length > 0 ? undefined : "All"}
                required={draft.isConfined}
                value={draft.patterns}
                onChange={(patterns) => set({ patterns })}
                error={
                  (lacksRights && "Name at least one") ||
                  (errorAt(make.error, "/only") ?? errorAt(make.error, "/tools"))
                }
              />
            )}
          </Stack>
        </Panel>
        <FormFailure error={make.error} fields={["/name", "/stack_ids", "/only", "/tools"]} />
        <Group gap="xs">
          <Button type="submit" loading={make.isPending}>
            Make the token
          </Button>
          <ButtonLink to="/access/tokens" variant="default">
            Cancel
          </ButtonLink>
        </Group>
      </Stack>
    </form>
  );
}
