import "@mantine/dropzone/styles.css";
import { Button, Group, Text } from "@mantine/core";
import { Dropzone } from "@mantine/dropzone";
import { FileUp } from "lucide-react";
import { type ReactNode, useState } from "react";
import { excerpt } from "../../../text/excerpt.js";
import { Panel } from "../../../ui/page.js";
import { StateBadge, type Tone } from "../../../ui/state-badge.js";
import { useStack } from "../stack.js";
import { RetryDialog } from "./retry-dialog.js";
import { type Upload, useUploads } from "./use-uploads.js";

const STATES: Readonly<Record<Upload["state"], [Tone, string]>> = {
  waiting: ["neutral", "Waiting"],
  sending: ["busy", "Sending"],
  indexing: ["busy", "Indexing"],
  imported: ["good", "Imported"],
  failed: ["bad", "Failed"],
};
const hasEnded = ({ state }: Upload): boolean => state === "imported" || state === "failed";

export function Importer(): ReactNode {
  const { uploads, add, remove } = useUploads(useStack());
  const [retried, setRetried] = useState<Upload>();
  const onDrop = (files: File[]): void => {
    for (const file of files) add(file);
  };
  return (
    <>
      <Dropzone
        onDrop={onDrop}
        useFsAccessApi={false}
        role="button"
        flex="none"
        inputProps={{ "aria-label": "Files to import" }}
      >
        <Group justify="center" gap="sm" wrap="nowrap" py={6}>
          <FileUp size={26} strokeWidth={1.5} aria-hidden />
          <div>
            <Text fw={600}>Drop files here, or choose them</Text>
            <Text size="xs" c="dimmed">
              Text, Markdown, HTML, CSV, JSON, PDF, Word and Excel. Agents can then search what they say.
            </Text>
          </div>
        </Group>
      </Dropzone>
      {uploads.length > 0 && (
        <div>
          <Panel
            title="Imports"
            flush
            actions={
              <Button
                size="compact-sm"
                variant="subtle"
                disabled={!uploads.some(hasEnded)}
                onClick={() => remove(hasEnded)}
              >
                Clear
              </Button>
            }
          >
            <ul
              aria-live="polite"
              style={{ maxHeight: 170, overflow: "auto", margin: "0 0 -1px", padding: 0 }}
            >
              {uploads.map((upload) => {
                const { key, file, state, note } = upload;
                const [tone, word] = STATES[state];
                return (
                  <li key={key} className="list-row">
                    <Text flex={1} className="prose">
                      {excerpt(file.name)}{" "}
                      <Text span size="xs" c="dimmed" ml={6}>
                        {note && excerpt(note, 1000)}
                      </Text>
                    </Text>
                    {state === "failed" && (
                      <Button size="compact-xs" variant="default" onClick={() => setRetried(upload)}>
                        Try again…
                      </Button>
                    )}
                    <StateBadge tone={tone}>{word}</StateBadge>
                  </li>
                );
              })}
            </ul>
          </Panel>
        </div>
      )}
      {retried && (
        <RetryDialog
          upload={retried}
          onClose={() => setRetried(undefined)}
          onRetry={(options) => {
            remove(({ key }) => key === retried.key);
            add(retried.file, options);
          }}
        />
      )}
    </>
  );
}
