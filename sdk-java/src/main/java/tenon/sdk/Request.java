package tenon.sdk;

import io.grpc.Context;
import io.grpc.Status;
import java.util.concurrent.Callable;
import tenon.v1.CommandOutput;
import tenon.v1.PluginMessage;
import tenon.v1.Progress;

/** One request from the broker, until it is answered. */
final class Request {
  /**
   * So many reports of progress go as they are. After them, only the latest of each interval does.
   */
  private static final int PROGRESS_BURST = 32;

  private static final long PROGRESS_INTERVAL_MS = 10;

  private final int id;
  private final BatchStream<PluginMessage> stream;

  /** The RPCs that the handler starts end with it. */
  private final Context.CancellableContext context = Context.ROOT.withCancellation();

  private volatile TenonException cancellation;
  private volatile boolean answered;
  private Thread thread;
  private int reports;
  private Progress held;

  Request(int id, BatchStream<PluginMessage> stream) {
    this.id = id;
    this.stream = stream;
  }

  /** Runs the handler in this thread, which cancelling interrupts only until it returns. */
  <T> T run(Callable<T> handler) throws Exception {
    synchronized (this) {
      if (cancellation != null) {
        throw cancellation;
      }
      thread = Thread.currentThread();
    }
    try {
      return context.call(handler);
    } finally {
      synchronized (this) {
        thread = null;
      }
      Thread.interrupted();
      context.cancel(null);
    }
  }

  void cancel(TenonException why) {
    synchronized (this) {
      if (cancellation != null) {
        return;
      }
      cancellation = why;
    }
    // Interrupting a thread closes the channel that it is blocked on, which the transport's thread
    // must not wait for.
    Threads.POOL.execute(
        () -> {
          synchronized (this) {
            if (thread != null) {
              thread.interrupt();
            }
          }
          context.cancel(why);
        });
  }

  /** Gives why the request was cancelled, or null. */
  TenonException cancellation() {
    return cancellation;
  }

  boolean isCancelled() {
    return answered || cancellation != null;
  }

  /**
   * Ends the request. A second answer is dropped. Only the request's task in the dispatcher may
   * call this, as it is about to return.
   */
  synchronized void answer(PluginMessage.Builder message) {
    sendHeld();
    if (!answered) {
      stream.pushOnReturn(message.setId(id).build());
      answered = true;
    }
  }

  void fail(Throwable thrown) {
    answer(PluginMessage.newBuilder().setFailure(TenonException.toFailure(thrown)));
  }

  synchronized void progress(Progress report) {
    if (isCancelled()) {
      return;
    }
    boolean isScheduled = held != null;
    held = report;
    if (reports < PROGRESS_BURST) {
      reports++;
      sendHeld();
    } else if (!isScheduled) {
      Threads.POOL.submit(
          () -> {
            Thread.sleep(PROGRESS_INTERVAL_MS);
            stream.awaitTaken();
            sendHeld();
            return null;
          });
    }
  }

  /**
   * Throws an unchecked exception once the request is cancelled, since a PrintStream would hide an
   * IOException.
   */
  void output(CommandOutput output) {
    if (isCancelled()) {
      throw new TenonException(Status.Code.CANCELLED, "The command was cancelled or has ended");
    }
    send(PluginMessage.newBuilder().setCommandOutput(output));
    try {
      stream.awaitTaken();
    } catch (InterruptedException interruption) {
      Thread.currentThread().interrupt();
      throw new TenonException(Status.Code.CANCELLED, "The command was interrupted", interruption);
    }
  }

  private synchronized void sendHeld() {
    if (held != null) {
      send(PluginMessage.newBuilder().setProgress(held));
      held = null;
    }
  }

  private synchronized void send(PluginMessage.Builder message) {
    if (!answered) {
      stream.push(message.setId(id).build());
    }
  }
}
