package tenon.sdk;

import com.google.protobuf.MessageLite;
import io.grpc.Channel;
import io.grpc.ClientCall;
import io.grpc.Context;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor;
import io.grpc.Status;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.Function;

/**
 * Lets many threads write to one stream. The broker's cost is by the gRPC message, so whatever is
 * ready together leaves together. Nothing waits for more to come.
 *
 * @param <M> what a batch is made of
 */
final class BatchStream<M extends MessageLite> {
  /** A batch passes this size only when it holds a single message. */
  static final int MAX_BYTES = 1 << 20;

  /** Few enough that the broker can start on one batch while the next is on its way. */
  private static final int MAX_MESSAGES = 64;

  /** A batch smaller than this is worth letting other threads add to. */
  private static final int FEW_MESSAGES = 8;

  /** A message's tag and length within its batch, at most. */
  private static final int FRAMING_BYTES = 6;

  /**
   * The stream outlives the call that happened to open it, so it does not take that call's context.
   */
  private final Context.CancellableContext context = Context.ROOT.withCancellation();

  private final Dispatcher dispatcher;
  private final Queue<M> waiting = new ArrayDeque<>();
  private long pushed;
  private long taken;
  private boolean ended;

  /** Whether a task to write is queued or running. There is one at most, as gRPC requires. */
  private boolean writing;

  /** It is null until the RPC has started. */
  private Writer<?> writer;

  /** Writing queues behind the dispatcher's other tasks, so what they push shares a batch. */
  BatchStream(Dispatcher dispatcher) {
    this.dispatcher = dispatcher;
  }

  /**
   * Starts the RPC. {@code receive} and {@code onEnd} run on the transport's thread, and must not
   * block.
   */
  <Q, R> void open(
      Channel channel,
      MethodDescriptor<Q, R> method,
      Function<List<M>, Q> pack,
      Consumer<R> receive,
      BiConsumer<Status, Metadata> onEnd) {
    Threads.POOL.execute(
        context.wrap(
            () -> {
              ClientCall<Q, R> call =
                  channel.newCall(method, io.grpc.CallOptions.DEFAULT.withExecutor(Runnable::run));
              call.start(
                  new ClientCall.Listener<>() {
                    @Override
                    public void onReady() {
                      startWriting();
                    }

                    @Override
                    public void onMessage(R batch) {
                      receive.accept(batch);
                      call.request(1);
                    }

                    @Override
                    public void onClose(Status status, Metadata trailers) {
                      end();
                      onEnd.accept(status, trailers);
                    }
                  },
                  new Metadata());
              call.request(1);
              synchronized (this) {
                writer = new Writer<>(call, pack);
              }
              startWriting();
            }));
  }

  /** Adds a message without blocking. */
  void push(M message) {
    add(message);
    startWriting();
  }

  /** As {@link #push}, for a task of the dispatcher that is about to return. It wakes no thread. */
  synchronized void pushOnReturn(M message) {
    add(message);
    if (claimWriting()) {
      dispatcher.executeOnReturn(writer);
    }
  }

  /**
   * Waits until all that was pushed so far has left, which holds a producer to the stream's pace.
   */
  synchronized void awaitTaken() throws InterruptedException {
    long target = pushed;
    while (!ended && taken < target) {
      wait();
    }
  }

  void cancel() {
    context.cancel(null);
  }

  private synchronized void add(M message) {
    if (!ended) {
      waiting.add(message);
      pushed++;
    }
  }

  private synchronized void end() {
    ended = true;
    notifyAll();
  }

  private void startWriting() {
    if (claimWriting()) {
      dispatcher.execute(writer);
    }
  }

  private synchronized boolean claimWriting() {
    if (writing || ended || waiting.isEmpty() || writer == null || !writer.call.isReady()) {
      return false;
    }
    writing = true;
    return true;
  }

  private synchronized void finishWriting() {
    writing = false;
    if (claimWriting()) {
      dispatcher.executeOnReturn(writer);
    }
  }

  private synchronized boolean hasFewWaiting() {
    return waiting.size() < FEW_MESSAGES;
  }

  private synchronized List<M> takeBatch() {
    List<M> batch = new ArrayList<>();
    long bytes = 0;
    while (!waiting.isEmpty() && batch.size() < MAX_MESSAGES) {
      bytes += waiting.peek().getSerializedSize() + FRAMING_BYTES;
      if (bytes > MAX_BYTES && !batch.isEmpty()) {
        break;
      }
      batch.add(waiting.remove());
    }
    taken += batch.size();
    notifyAll();
    return batch;
  }

  /** The task that sends one batch. */
  private final class Writer<Q> implements Runnable {
    private final ClientCall<Q, ?> call;
    private final Function<List<M>, Q> pack;

    Writer(ClientCall<Q, ?> call, Function<List<M>, Q> pack) {
      this.call = call;
      this.pack = pack;
    }

    @Override
    public void run() {
      if (hasFewWaiting()) {
        // Threads that are about to push get their turn, or every message would leave alone.
        Thread.yield();
      }
      try {
        call.sendMessage(pack.apply(takeBatch()));
        finishWriting();
      } catch (RuntimeException | Error fault) {
        call.cancel("Cannot write to the stream", fault);
      }
    }
  }
}
