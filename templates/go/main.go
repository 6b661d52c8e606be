// The __NAME__ plugin for Tenon.
package main

import (
	"context"

	tenon "tenon/sdk"
)

type greetInput struct {
	Name string `json:"name" jsonschema:"Who to greet"`
}

type greetOutput struct {
	Greeting string `json:"greeting"`
}

func greet(ctx context.Context, call *tenon.Call, input greetInput) (greetOutput, error) {
	return greetOutput{Greeting: "Hello, " + input.Name + "!"}, nil
}

func main() {
	tenon.Serve(tenon.Plugin{
		Name:    "__NAME__",
		Version: "0.1.0",
		Tools: []tenon.Tool{
			{
				Name:        "greet",
				Description: "Greet someone by name",
				ReadOnly:    true,
				Examples:    []any{greetInput{Name: "Ada"}},
				Run:         tenon.Func(greet),
			},
		},
	})
}
