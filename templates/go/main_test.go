package main

import (
	"testing"

	"tenon/sdk/tenontest"
)

func TestGreet(t *testing.T) {
	broker := tenontest.Start(t, ".")

	var output greetOutput
	if err := broker.CallTool(t.Context(), "__NAME__.greet", greetInput{Name: "Ada"}, &output); err != nil {
		t.Fatal(err)
	}
	if want := "Hello, Ada!"; output.Greeting != want {
		t.Errorf("got %q, want %q", output.Greeting, want)
	}
}
