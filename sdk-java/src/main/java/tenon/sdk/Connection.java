package tenon.sdk;

import com.google.protobuf.Descriptors.FieldDescriptor;
import com.google.protobuf.Message;
import io.grpc.Channel;
import io.grpc.ClientCall;
import io.grpc.ConnectivityState;
import io.grpc.ForwardingClientCall.SimpleForwardingClientCall;
import io.grpc.ManagedChannel;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor;
import io.grpc.Status;

/**
 * What a client's services, or all of a plugin's calls, share: one gRPC channel and one pipeline.
 */
final class Connection {
  private static final Metadata.Key<String> CALL = header("tenon-call");

  private final ManagedChannel grpc;
  private final Metadata headers;
  private Pipeline pipeline;

  Connection(ConnectOptions options) {
    try {
      headers = options.headers();
      // The broker has its own limit on payloads, so this end needs none.
      grpc =
          options.channelBuilder().maxInboundMessageSize(Integer.MAX_VALUE).disableRetry().build();
    } catch (IllegalArgumentException fault) {
      throw new TenonException(
          Status.Code.INVALID_ARGUMENT, "Cannot connect: " + fault.getMessage(), fault);
    }
  }

  static Metadata.Key<String> header(String name) {
    return Metadata.Key.of(name, Metadata.ASCII_STRING_MARSHALLER);
  }

  /**
   * Gives a channel whose requests carry the token, and the call and the stack unless those are
   * empty.
   */
  Channel channel(String callId, String stackId) {
    return new Channel() {
      @Override
      public <Q, R> ClientCall<Q, R> newCall(
          MethodDescriptor<Q, R> method, io.grpc.CallOptions options) {
        // A broker that has restarted should be found at once, and not after gRPC's backoff.
        if (grpc.getState(false) == ConnectivityState.TRANSIENT_FAILURE) {
          grpc.enterIdle();
        }
        return new SimpleForwardingClientCall<>(grpc.newCall(method, options)) {
          @Override
          public void start(Listener<R> listener, Metadata metadata) {
            metadata.merge(headers);
            if (!callId.isEmpty()) {
              metadata.put(CALL, callId);
            }
            super.start(listener, metadata);
          }

          @Override
          public void sendMessage(Q request) {
            super.sendMessage(onStack(request, stackId));
          }
        };
      }

      @Override
      public String authority() {
        return grpc.authority();
      }
    };
  }

  void send(Pipeline.OpenCall call) {
    if (call.request.getSerializedSize() > BatchStream.MAX_BYTES) {
      // A message past the broker's limit ends its stream, so a large one gets a stream to itself.
      Pipeline own = openPipeline(call);
      call.output.whenCompleteAsync((output, failure) -> own.close(), Threads.POOL);
      return;
    }
    synchronized (this) {
      if (pipeline == null || !pipeline.add(call)) {
        pipeline = openPipeline(call);
      }
    }
  }

  void close() {
    grpc.shutdownNow();
  }

  private Pipeline openPipeline(Pipeline.OpenCall first) {
    Pipeline opened = new Pipeline();
    opened.add(first);
    opened.start(channel("", ""));
    return opened;
  }

  /** Names the stack in a request that can name one and does not. */
  @SuppressWarnings("unchecked")
  private static <Q> Q onStack(Q request, String stackId) {
    if (!stackId.isEmpty() && request instanceof Message message) {
      FieldDescriptor field = message.getDescriptorForType().findFieldByName("stack_id");
      if (field != null && !message.hasField(field)) {
        return (Q) message.toBuilder().setField(field, stackId).build();
      }
    }
    return request;
  }
}
