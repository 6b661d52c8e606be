// The echo tool as a Tenon plugin in Go.
package main

import (
	"context"

	tenon "tenon/sdk"
)

type item struct {
	ID   uint32   `json:"id"`
	Tags []string `json:"tags"`
	Text string   `json:"text"`
}

type binary struct {
	Data []byte `json:"data"`
}

func echo[Value any](_ context.Context, _ *tenon.Call, input Value) (Value, error) {
	return input, nil
}

func main() {
	tenon.Serve(tenon.Plugin{
		Name:    "go",
		Version: "1.0.0",
		Tools: []tenon.Tool{
			{Name: "echo", Description: "Give back the input", Run: tenon.Func(echo[item])},
			{Name: "binary", Description: "Give back the bytes", Run: tenon.Func(echo[binary])},
		},
	})
}
