package main

import (
	"context"

	"github.com/hashicorp/go-plugin"
	"google.golang.org/grpc"

	"bench/gen"
)

var (
	handshake = plugin.HandshakeConfig{ProtocolVersion: 1, MagicCookieKey: "ECHO", MagicCookieValue: "echo"}
	plugins   = plugin.PluginSet{"echo": echoPlugin{}}
)

type echoPlugin struct {
	plugin.NetRPCUnsupportedPlugin
	gen.UnimplementedEchoServiceServer
}

func (p echoPlugin) GRPCServer(_ *plugin.GRPCBroker, server *grpc.Server) error {
	gen.RegisterEchoServiceServer(server, p)
	return nil
}

func (echoPlugin) GRPCClient(_ context.Context, _ *plugin.GRPCBroker, conn *grpc.ClientConn) (any, error) {
	return gen.NewEchoServiceClient(conn), nil
}

func (echoPlugin) Echo(_ context.Context, item *gen.Item) (*gen.Item, error) {
	return item, nil
}
