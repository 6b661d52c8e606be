// A small project for each SDK. Each prints the title that a built-in tool extracts.
export const TYPESCRIPT_CLIENT = {
  "package.json": JSON.stringify({ private: true, type: "module" }),
  "tsconfig.json": JSON.stringify({
    compilerOptions: {
      target: "es2023",
      module: "nodenext",
      types: ["node"],
      strict: true,
      skipLibCheck: false,
    },
  }),
  "main.ts": `
import { connect } from "tenon-sdk";
import { startPlugin } from "tenon-sdk/testing";

startPlugin satisfies (path: string) => Promise<{ home: string }>;
const found = await connect().call<{ value: string }>("data.extract", { source: { title: "Emma" }, path: "title" });
console.log(found.value);
`,
};

/** Lines 2, 3 and 7 are wrong. */
export const TYPESCRIPT_MISUSE = `import { connect, tool } from "tenon-sdk";
connect({ address: 1 });
(await connect().search("Emma"))[0].memory.sauce;
tool({
  description: "Its input's type follows from the schema",
  input: { type: "object", properties: { count: { type: "integer" } }, required: ["count"] },
  run: ({ count }) => ({ text: count.toUpperCase() }),
});
`;

export const PYTHON_CLIENT = {
  "main.py": `
from tenon_sdk import Client

with Client() as tenon:
    print(tenon.call("data.extract", {"source": {"title": "Emma"}, "path": "title"})["value"])
`,
};

export const GO_CLIENT = {
  "go.mod": "module client\n\ngo 1.26.0\n",
  "main.go": `package main

import (
	"context"
	"fmt"

	tenon "tenon/sdk"
)

func main() {
	client, err := tenon.Connect(tenon.ConnectOptions{})
	if err != nil {
		panic(err)
	}
	defer client.Close()
	var found struct{ Value string }
	input := map[string]any{"source": map[string]string{"title": "Emma"}, "path": "title"}
	if err := client.CallTool(context.Background(), "data.extract", input, &found); err != nil {
		panic(err)
	}
	fmt.Println(found.Value)
}
`,
};
