import { Input } from "@mantine/core";
import { lazy, type ReactNode, Suspense } from "react";
import { untilPresent } from "../api/session.js";
import { jsonProblem } from "../text/json.js";
import type { CodeEditorProps } from "./code-editor.js";
import { Loading } from "./states.js";

const CodeEditor = lazy(async () => {
  await untilPresent();
  return { default: (await import("./code-editor.js")).CodeEditor };
});

/** It edits text, so no digit is lost. The editor's code is loaded when it is first shown. */
export function JsonEditor(props: Omit<CodeEditorProps, "language">): ReactNode {
  const problem = props.value.trim() && jsonProblem(props.value);
  return (
    <div>
      <Suspense fallback={<Loading />}>
        <CodeEditor {...props} language="json" />
      </Suspense>
      {problem && <Input.Error mt={6}>This is not JSON: {problem}</Input.Error>}
    </div>
  );
}
