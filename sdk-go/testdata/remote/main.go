// Lists the tools of the daemon that the environment names, and prints how that went.
package main

import (
	"context"
	"errors"
	"fmt"

	tenon "tenon/sdk"
)

func main() {
	client, err := tenon.Connect(tenon.ConnectOptions{})
	if err == nil {
		_, err = client.ListTools(context.Background(), "")
	}
	var failure *tenon.Error
	if errors.As(err, &failure) {
		fmt.Println(failure.Reason, failure.Message)
	} else if err != nil {
		fmt.Println(err)
	} else {
		fmt.Println("served")
	}
}
