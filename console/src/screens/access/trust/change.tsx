import { Alert, Autocomplete, Button, Group, NumberInput, SimpleGrid, Stack, Textarea } from "@mantine/core";
import { getRouteApi } from "@tanstack/react-router";
import { type FormEvent, type ReactNode, useState } from "react";
import { TrustService } from "#gen/trust";
import { useRpc, useRpcMutation } from "../../../api/queries.js";
import { useCan } from "../../../api/session.js";
import { excerpt } from "../../../text/excerpt.js";
import { BackLink } from "../../../ui/back-link.js";
import { errorAt, FormFailure } from "../../../ui/field-errors.js";
import { ButtonLink } from "../../../ui/links.js";
import { notifyDone, notifyFailure } from "../../../ui/notify.js";
import { Page, Panel } from "../../../ui/page.js";
import { Empty } from "../../../ui/states.js";
import { useUnsavedGuard } from "../../../ui/unsaved.js";
import { Impact } from "./impact.js";
import { DISTRUSTED_BELOW, isSource, mayDistrust, parseScore } from "./scores.js";

const { setTrust, getTrustImpact } = TrustService.method;
const route = getRouteApi("/access/sources/$source/change");

export function ChangeTrustPage(): ReactNode {
  const [{ source }, can] = [route.useParams(), useCan()];
  return (
    <Page
      title={`Change the trust in ${excerpt(source)}`}
      description="It applies at once. Nothing is deleted, and what it hides returns with the trust."
      back={
        <BackLink to="/access/sources/$source" params={{ source }}>
          {excerpt(source)}
        </BackLink>
      }
    >
      {can(setTrust) ? (
        <TrustForm key={source} source={source} />
      ) : (
        <Empty title="Your token may not set scores" />
      )}
    </Page>
  );
}

function TrustForm({ source }: { readonly source: string }): ReactNode {
  const [proposed, navigate, can] = [route.useSearch(), route.useNavigate(), useCan()];
  const [first] = useState({
    domain: proposed.domain ?? "general",
    score: proposed.score ?? "",
    evidence: proposed.evidence ?? "",
  });
  const [draft, setDraft] = useState(first);
  const [domain, score] = [draft.domain.trim() || "general", parseScore(draft.score)];
  const isPreviewed = can(getTrustImpact) && mayDistrust(source, domain, score);
  const impact = useRpc(getTrustImpact, { source }, { enabled: isPreviewed });
  const save = useRpcMutation(setTrust);
  useUnsavedGuard(
    draft.domain !== first.domain || score !== parseScore(first.score) || draft.evidence !== first.evidence,
  );
  const back = { to: "/access/sources/$source", params: { source } } as const;
  const submit = (event: FormEvent): void => {
    event.preventDefault();
    save.mutate(
      { entity: source, domain, score, evidence: draft.evidence || undefined },
      {
        onSuccess({ id, warnings }) {
          if (!id) return notifyFailure("The score was not kept", "No stack is active.");
          if (warnings.length > 0) notifyFailure("The score is set, with a warning", warnings.join("\n"));
          else notifyDone("The score is set");
          void navigate({ ...back, ignoreBlocker: true, replace: true });
        },
      },
    );
  };
  return (
    <form onSubmit={submit} noValidate>
      <Stack maw={760}>
        <Panel>
          <Stack gap="sm">
            <SimpleGrid cols={{ base: 1, sm: 2 }}>
              <Autocomplete
                label="Domain"
                description="general, memory, or a namespace of tools"
                data={["general", "memory"]}
                filter={({ options }) => options}
                value={draft.domain}
                onChange={(text) => setDraft({ ...draft, domain: text })}
                error={errorAt(save.error, "/domain")}
              />
              <NumberInput
                label="Score"
                description="From 0, no trust, to 1"
                required
                hideControls
                allowNegative={false}
                value={draft.score}
                onChange={(value) => setDraft({ ...draft, score: String(value) })}
                error={errorAt(save.error, "/score")}
              />
            </SimpleGrid>
            <Textarea
              label="Evidence"
              description="Why. It is kept in the history"
              resize="vertical"
              value={draft.evidence}
              onChange={({ target }) => setDraft({ ...draft, evidence: target.value })}
              error={errorAt(save.error, "/evidence")}
            />
          </Stack>
        </Panel>
        {isSource(source) && domain === "general" && isPreviewed && (
          <Alert color={score === 0 ? "red" : "yellow"}>
            {score === 0
              ? "A general score of 0 blocks it altogether: all its requests are refused, a plugin gets no calls, and it is distrusted."
              : `Under ${DISTRUSTED_BELOW} it is distrusted, unless it has a higher score of its own in memory.`}
          </Alert>
        )}
        {isPreviewed && <Impact source={source} query={impact} />}
        <FormFailure error={save.error} fields={["/domain", "/score", "/evidence"]} />
        <Group gap="xs">
          <Button
            type="submit"
            color={isPreviewed ? "red" : undefined}
            loading={save.isPending}
            disabled={isPreviewed && impact.isLoading}
          >
            {isPreviewed && domain === "memory" ? "Distrust" : "Set the score"}
          </Button>
          <ButtonLink {...back} variant="default">
            Cancel
          </ButtonLink>
        </Group>
      </Stack>
    </form>
  );
}
