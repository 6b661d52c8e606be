import { Button, Group, Modal, NativeSelect, NumberInput, Stack, Text, TextInput } from "@mantine/core";
import { type FormEvent, type ReactNode, useState } from "react";
import { excerpt } from "../../../text/excerpt.js";
import type { ReadOptions, Upload } from "./use-uploads.js";

interface RetryDialogProps {
  readonly upload: Upload;
  onRetry(options: ReadOptions): void;
  onClose(): void;
}

const FORMATS = [
  { value: "", label: "By the file's name" },
  "text",
  "markdown",
  "mdx",
  "html",
  "csv",
  "json",
  "jsonl",
  "pdf",
  "docx",
  "xlsx",
];
const DELIMITERS = [
  { value: "", label: "Whichever fits" },
  { value: ",", label: "Comma" },
  { value: ";", label: "Semicolon" },
  { value: "\t", label: "Tab" },
  { value: "|", label: "Vertical bar" },
];

/** Asks how to read a file that the daemon could not read by itself. */
export function RetryDialog({ upload: { file, note = "" }, onRetry, onClose }: RetryDialogProps): ReactNode {
  const [options, setOptions] = useState<ReadOptions>({});
  const set = (change: ReadOptions): void => setOptions({ ...options, ...change });
  const submit = (event: FormEvent): void => {
    event.preventDefault();
    onRetry(options);
    onClose();
  };
  return (
    <Modal opened onClose={onClose} title={`Import ${excerpt(file.name)}`}>
      <form onSubmit={submit}>
        <Stack gap="sm">
          <Text c="dimmed" className="prose">
            {excerpt(note, 1000)}
          </Text>
          <NativeSelect
            label="Format"
            data={FORMATS}
            onChange={({ target }) => set({ format: target.value })}
          />
          <TextInput
            label="Encoding"
            placeholder="Such as windows-1252 or shift_jis"
            onChange={({ target }) => set({ encoding: target.value.trim() })}
          />
          <NativeSelect
            label="Delimiter, for CSV"
            data={DELIMITERS}
            onChange={({ target }) => set({ delimiter: target.value })}
          />
          <NumberInput
            label="Row with the headings, for CSV and Excel"
            placeholder="0 if there are none"
            hideControls
            maxLength={9}
            allowDecimal={false}
            allowNegative={false}
            onChange={(row) => set({ headerRow: row === "" ? undefined : Number(row) })}
          />
          <Group justify="flex-end" gap="xs" mt="xs">
            <Button variant="default" onClick={onClose}>
              Cancel
            </Button>
            <Button type="submit">Import</Button>
          </Group>
        </Stack>
      </form>
    </Modal>
  );
}
