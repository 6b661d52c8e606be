import { Badge, Group, Modal, NativeSelect, Text, TextInput } from "@mantine/core";
import { Search } from "lucide-react";
import { type KeyboardEvent, type ReactNode, useMemo, useRef, useState } from "react";
import type { Tool } from "#gen/tools";
import { Empty, Loaded } from "../../../ui/states.js";
import { VirtualList } from "../../../ui/virtual-list.js";
import { categoriesOf, entriesOf, toolsMatching } from "../../tools/filter.js";
import { useAllTools } from "../../tools/queries.js";

interface ToolPickerProps {
  readonly title: string;
  onPick(toolId: string): void;
  onClose(): void;
}

const HEIGHT = "min(440px, 55vh)";

export function ToolPicker({ title, onPick, onClose }: ToolPickerProps): ReactNode {
  const index = useAllTools();
  const [words, setWords] = useState("");
  const [category, setCategory] = useState("");
  const list = useRef<HTMLDivElement>(null);
  // The dialog gives the focus back only if it is closed, and this one is simply taken away.
  const [opener] = useState(document.activeElement as HTMLElement | null);
  const cancel = (): void => {
    onClose();
    opener?.focus();
  };
  const entries = useMemo(() => entriesOf(index.data ?? []), [index.data]);
  const categories = useMemo(
    () =>
      categoriesOf(index.data ?? [], category).map(({ name }) => ({
        value: name,
        label: name || "All categories",
      })),
    [index.data, category],
  );
  const found = useMemo(
    () =>
      toolsMatching(entries, words).filter(
        ({ definition }) => !category || definition?.category === category,
      ),
    [entries, words, category],
  );

  const onKeyDown = (event: KeyboardEvent): void => {
    if (event.key === "Enter" && found[0]) onPick(found[0].id);
    else if (event.key === "ArrowDown") list.current?.querySelector("button")?.focus();
    else return;
    event.preventDefault();
  };

  return (
    <Modal opened onClose={cancel} title={title} size="lg">
      <Group gap="xs" mb="sm" wrap="nowrap">
        <TextInput
          flex={1}
          data-autofocus
          aria-label="Search tools"
          placeholder="Search tools"
          leftSection={<Search size={15} aria-hidden />}
          value={words}
          onChange={({ target }) => setWords(target.value)}
          onKeyDown={onKeyDown}
        />
        <NativeSelect
          aria-label="Category"
          maw="40%"
          data={categories}
          value={category}
          onChange={({ target }) => setCategory(target.value)}
        />
      </Group>
      <div ref={list} className="panel" style={{ height: HEIGHT }}>
        <Loaded query={index}>
          {() =>
            found.length === 0 ? (
              <Empty title="No tool matches">
                Try other words or another category. Plugins bring more tools.
              </Empty>
            ) : (
              <VirtualList
                key={`${category} ${words}`}
                label="Tools"
                items={found}
                itemKey={({ id }) => id}
                rowHeightPx={58}
              >
                {(tool) => <ToolRow tool={tool} onPick={onPick} />}
              </VirtualList>
            )
          }
        </Loaded>
      </div>
    </Modal>
  );
}

function ToolRow({ tool, onPick }: { readonly tool: Tool } & Pick<ToolPickerProps, "onPick">): ReactNode {
  const { id, definition } = tool;
  return (
    <button type="button" className="list-row" onClick={() => onPick(id)}>
      <div style={{ flex: 1, minWidth: 0 }}>
        <Text truncate>
          <b>{definition?.title || id}</b>{" "}
          <Text span c="dimmed" size="xs" ff="monospace">
            {definition?.title && id}
          </Text>
        </Text>
        <Text size="xs" c="dimmed" truncate>
          {definition?.description}
        </Text>
      </div>
      <Badge maw="30%">{definition?.category}</Badge>
    </button>
  );
}
