import { Textarea, TextInput, type TextInputProps } from "@mantine/core";
import type { ChangeEvent, ReactNode } from "react";
import type { SourceFields, SourceKind } from "./source.js";

interface KindText {
  readonly title: string;
  readonly label: string;
  readonly description: string;
  readonly placeholder: string;
}

export const KINDS: Readonly<Record<SourceKind, KindText>> = {
  path: {
    title: "A folder or file",
    label: "Path",
    description: "An absolute path on the daemon's machine: a folder, a single file or a .tgz archive.",
    placeholder: "/srv/plugins/books_plugin.js",
  },
  gitUrl: {
    title: "Git",
    label: "Git URL",
    description: "It may end in # and a branch, a tag or a commit.",
    placeholder: "https://example.com/books.git#v1.2.0",
  },
  npm: {
    title: "npm",
    label: "Package",
    description: "Its name, perhaps with @ and a range of versions.",
    placeholder: "books-plugin@^1",
  },
  pypi: {
    title: "PyPI",
    label: "Package",
    description: "Its name, perhaps with a version specifier.",
    placeholder: "books-plugin>=1.2",
  },
  archiveUrl: {
    title: "An archive's URL",
    label: "Archive URL",
    description: "The http or https URL of a .tgz archive.",
    placeholder: "https://example.com/books-1.2.0.tgz",
  },
  mcpCommand: {
    title: "MCP server, by command",
    label: "Command",
    description: "It runs without a shell. Put quotes around an argument that has spaces.",
    placeholder: "node /srv/notes/server.js --read-only",
  },
  mcpUrl: {
    title: "MCP server, by URL",
    label: "Server URL",
    description: "If the server asks for a login, run “tenon plugin login NAME” after adding it.",
    placeholder: "https://example.com/mcp",
  },
};

const SECRET = `\${secret:token}`;
const ABOUT_SECRETS = `One to a line. These are saved as written, so put ${SECRET} for a secret, and set it afterwards.`;
const LINES = { autosize: true, minRows: 2, maxRows: 8 };

interface SourceInputsProps {
  readonly kind: SourceKind;
  readonly fields: SourceFields;
  readonly problems: SourceFields;
  onChange(fields: SourceFields): void;
}

type Binding = Pick<TextInputProps, "value" | "error" | "spellCheck" | "autoComplete"> & {
  onChange(event: ChangeEvent<{ value: string }>): void;
};

export function SourceInputs({ kind, fields, problems, onChange }: SourceInputsProps): ReactNode {
  const { label, description, placeholder } = KINDS[kind];
  const bind = (field: keyof SourceFields): Binding => ({
    value: fields[field] ?? "",
    error: problems[field],
    spellCheck: false,
    autoComplete: "off",
    onChange: ({ target }) => onChange({ ...fields, [field]: target.value }),
  });
  return (
    <>
      {(kind === "mcpCommand" || kind === "mcpUrl") && (
        <TextInput
          label="Name"
          description="The ids of its tools begin with this."
          placeholder="notes"
          {...bind("name")}
        />
      )}
      <TextInput label={label} description={description} placeholder={placeholder} {...bind(kind)} />
      {kind === "mcpCommand" && (
        <>
          <TextInput
            label="Working folder"
            description="Optional. Relative paths in the command start from here."
            {...bind("cwd")}
          />
          <Textarea
            label="Environment"
            description={ABOUT_SECRETS}
            placeholder={`API_TOKEN=${SECRET}`}
            {...LINES}
            {...bind("env")}
          />
        </>
      )}
      {kind === "mcpUrl" && (
        <Textarea
          label="Headers"
          description={ABOUT_SECRETS}
          placeholder={`Authorization: Bearer ${SECRET}`}
          {...LINES}
          {...bind("headers")}
        />
      )}
    </>
  );
}
