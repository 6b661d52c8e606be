"""gRPC: the channel, batching and the encoding of failures."""
