// The driver for hashicorp/go-plugin, as in ../../driver.ts. With an argument it is the plugin instead.
package main

import (
	"context"
	"encoding/json"
	"log"
	"os"
	"os/exec"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/go-plugin"

	"bench/gen"
)

type job struct {
	Input    *gen.Item
	InFlight int
	Seconds  float64
}

func main() {
	if len(os.Args) > 1 {
		plugin.Serve(&plugin.ServeConfig{HandshakeConfig: handshake, Plugins: plugins, GRPCServer: plugin.DefaultGRPCServer})
		return
	}
	host := plugin.NewClient(&plugin.ClientConfig{
		HandshakeConfig:  handshake,
		Plugins:          plugins,
		Cmd:              exec.Command(os.Args[0], "plugin"),
		AllowedProtocols: []plugin.Protocol{plugin.ProtocolGRPC},
		Logger:           hclog.NewNullLogger(),
	})
	defer host.Kill()
	client := must(must(host.Client()).Dispense("echo")).(gen.EchoServiceClient)
	for jobs := json.NewDecoder(os.Stdin); jobs.More(); {
		var next job
		check(jobs.Decode(&next))
		check(json.NewEncoder(os.Stdout).Encode(run(client, next)))
	}
}

func run(client gen.EchoServiceClient, job job) map[string]any {
	echo := func() *gen.Item { return must(client.Echo(context.Background(), job.Input)) }
	answer := echo()
	latencies := make([][]int64, job.InFlight)
	start := time.Now()
	var callers sync.WaitGroup
	for caller := range latencies {
		callers.Go(func() {
			for sent := time.Now(); sent.Sub(start).Seconds() < job.Seconds; sent = time.Now() {
				echo()
				latencies[caller] = append(latencies[caller], time.Since(sent).Microseconds())
			}
		})
	}
	callers.Wait()
	seconds := time.Since(start).Seconds()
	return map[string]any{"answer": answer, "latenciesUs": slices.Concat(latencies...), "seconds": seconds}
}

func must[Value any](value Value, err error) Value {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
