import { base64Decode } from "@bufbuild/protobuf/wire";
import { Button, Group, SegmentedControl, Stack, Text } from "@mantine/core";
import { Download } from "lucide-react";
import { memo, type ReactNode, useMemo, useState } from "react";
import { formatBytes, formatCount } from "../../text/format.js";
import { spellOutHidden } from "../../text/hidden.js";
import { CodeView, JsonView } from "../../ui/code-view.js";
import { type Block, contentOf, type FileBlock } from "./content.js";
import styles from "./tools.module.css";

const BLOCKS_AT_ONCE = 50;
const MAX_HEIGHT = "60vh";

/** JSON from a tool, with its images, audio, text and files shown as what they are. */
export function Output({ label, json }: { readonly label: string; readonly json: string }): ReactNode {
  const content = useMemo(() => contentOf(json), [json]);
  const [view, setView] = useState("Preview");
  const [limit, setLimit] = useState(BLOCKS_AT_ONCE);
  const whole = <JsonView label={label} json={json} maxHeight={MAX_HEIGHT} />;
  if (!content) return whole;
  const { blocks, restJson } = content;
  return (
    <Stack gap="sm">
      <div>
        <SegmentedControl
          size="xs"
          aria-label={`${label} as`}
          data={["Preview", "Raw"]}
          value={view}
          onChange={setView}
        />
      </div>
      {view === "Raw" ? (
        whole
      ) : (
        <>
          {blocks.slice(0, limit).map((block, index) => (
            <BlockView key={index} block={block} />
          ))}
          {blocks.length > limit && (
            <Button variant="default" size="xs" onClick={() => setLimit(limit + BLOCKS_AT_ONCE)}>
              Show more ({formatCount(blocks.length - limit)} left)
            </Button>
          )}
          {restJson && <JsonView label={label} json={restJson} maxHeight={MAX_HEIGHT} />}
        </>
      )}
    </Stack>
  );
}

const BlockView = memo(({ block }: { readonly block: Block }): ReactNode => {
  if (block.kind === "other") return <JsonView label="Content" json={block.json} />;
  if (block.kind !== "text") return <FileView file={block} />;
  return (
    <Stack gap={4}>
      {block.name && (
        <Text size="xs" c="dimmed" truncate>
          {spellOutHidden(block.name)}
        </Text>
      )}
      <CodeView label="Text" text={block.text} />
    </Stack>
  );
});

function FileView({ file }: { readonly file: FileBlock }): ReactNode {
  const { kind, mimeType, base64 } = file;
  const name = spellOutHidden(file.name);
  const [isBroken, setBroken] = useState(false);
  // A blob's URL would have the console's origin, and an SVG opened from it in a new tab could run script there.
  const media = { src: `data:${mimeType};base64,${base64}`, onError: () => setBroken(true) };
  return (
    <div className={styles.file}>
      {isBroken && (
        <Text c="dimmed" p="sm">
          The browser cannot read this {kind}.
        </Text>
      )}
      {!isBroken && kind === "image" && <img {...media} alt={name} />}
      {!isBroken && kind === "audio" && <audio {...media} controls aria-label={name} />}
      <Group gap="xs" wrap="nowrap" px="sm" py={6}>
        <Text size="xs" c="dimmed" truncate flex={1}>
          {name} · {mimeType} · {formatBytes(Math.floor((base64.length * 3) / 4))}
        </Text>
        <Button
          variant="subtle"
          size="compact-xs"
          leftSection={<Download size={13} aria-hidden />}
          aria-label={`Save ${name}`}
          onClick={() => save(name, base64)}
        >
          Save
        </Button>
      </Group>
    </div>
  );
}

function save(name: string, base64: string): void {
  const href = URL.createObjectURL(new Blob([base64Decode(base64)], { type: "application/octet-stream" }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  URL.revokeObjectURL(href);
}
