package tenon.sdk;

import io.grpc.Status;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import tenon.v1.BrokerBatch;
import tenon.v1.BrokerMessage;
import tenon.v1.PluginBatch;
import tenon.v1.PluginMessage;
import tenon.v1.PluginProtocolGrpc;

/** One Attach stream. It says Hello, then answers every request exactly once. */
final class Session {
  /** How long a plugin lives on after its stream ends or it is told to stop. */
  private static final long STOP_TIMEOUT_MS = 5000;

  /** How long cancelled handlers get to end before the plugin is deactivated under them. */
  private static final long UNWIND_TIMEOUT_MS = 1000;

  private final Plugin plugin;
  private final Connection connection;
  private final Dispatcher dispatcher = new Dispatcher();
  private final BatchStream<PluginMessage> stream = new BatchStream<>(dispatcher);
  private final Map<Integer, Request> open = new HashMap<>();
  private final CompletableFuture<Boolean> deactivated = new CompletableFuture<>();
  private ActivePlugin active;
  private boolean stopping;

  Session(Plugin plugin, Connection connection) {
    this.plugin = plugin;
    this.connection = connection;
  }

  /** Returns when the stream ends, and says whether it ended well. */
  boolean attach() {
    CompletableFuture<Status> ended = new CompletableFuture<>();
    stream.push(PluginMessage.newBuilder().setHello(plugin.hello).build());
    stream.open(
        connection.channel("", ""),
        PluginProtocolGrpc.getAttachMethod(),
        messages -> PluginBatch.newBuilder().addAllMessages(messages).build(),
        batch -> dispatcher.executeAll(receive(batch)),
        (status, trailers) -> ended.complete(status));
    Status status = ended.join();
    if (!status.isOk()) {
      System.err.println(
          "The stream to the broker ended: "
              + TenonException.from(status.asException()).getMessage());
    }
    return status.isOk();
  }

  /**
   * Cancels what is open, then deactivates the plugin unless the broker already has. It may be
   * called again.
   */
  boolean stop() {
    ActivePlugin stopped;
    boolean isFirst;
    synchronized (this) {
      isFirst = !stopping;
      stopping = true;
      stopped = active;
      open.values().forEach(request -> request.cancel(stoppingFailure()));
    }
    if (stopped == null) {
      return true;
    }
    return isFirst ? deactivate(stopped) : deactivated.join();
  }

  private boolean deactivate(ActivePlugin stopped) {
    try {
      Threads.POOL
          .submit(
              () -> {
                awaitHandlers();
                stopped.deactivate();
                return null;
              })
          .get(STOP_TIMEOUT_MS, TimeUnit.MILLISECONDS);
      deactivated.complete(true);
    } catch (ExecutionException failure) {
      ActivePlugin.log("deactivate", failure.getCause());
    } catch (TimeoutException | InterruptedException late) {
      System.err.println("Stopping did not finish within " + STOP_TIMEOUT_MS + " ms");
    } finally {
      deactivated.complete(false);
    }
    return deactivated.join();
  }

  private synchronized void awaitHandlers() throws InterruptedException {
    long deadline = System.nanoTime() + TimeUnit.MILLISECONDS.toNanos(UNWIND_TIMEOUT_MS);
    while (!open.isEmpty() && deadline - System.nanoTime() > 0) {
      TimeUnit.NANOSECONDS.timedWait(this, deadline - System.nanoTime());
    }
  }

  /** Gives a task for each request. They start together, so that one thread can run them all. */
  private synchronized List<Runnable> receive(BrokerBatch batch) {
    List<Runnable> tasks = new ArrayList<>(batch.getMessagesCount());
    for (BrokerMessage message : batch.getMessagesList()) {
      if (message.hasCancel()) {
        cancel(message.getCancel().getRequestId());
      } else if (message.hasContextChanged() && active != null) {
        active.changeContext(message.getContextChanged());
      } else if (message.getId() != 0) {
        tasks.add(begin(message));
      }
    }
    return tasks;
  }

  private void cancel(int id) {
    Request request = open.get(id);
    if (request != null) {
      request.cancel(
          new TenonException(Status.Code.CANCELLED, "The call was cancelled or ran out of time"));
    }
  }

  private Runnable begin(BrokerMessage message) {
    Request request = new Request(message.getId(), stream);
    if (stopping && !message.hasDeactivate()) {
      return () -> request.fail(stoppingFailure());
    }
    if (message.hasActivate() != (active == null)) {
      return () ->
          request.fail(
              new TenonException(
                  Status.Code.FAILED_PRECONDITION, "Activate comes first, and once"));
    }
    if (active == null) {
      active = new ActivePlugin(plugin, connection, stream, message.getActivate().getContext());
    }
    // Stopping waits for a deactivation that is under way, and must not interrupt it.
    if (!message.hasDeactivate()) {
      open.put(message.getId(), request);
    }
    ActivePlugin target = active;
    return () -> handle(target, request, message);
  }

  private void handle(ActivePlugin target, Request request, BrokerMessage message) {
    try {
      request.answer(request.run(() -> target.handle(request, message)));
    } catch (Throwable thrown) {
      TenonException cancellation = request.cancellation();
      if (cancellation == null) {
        ActivePlugin.log(subjectOf(message), thrown);
      }
      request.fail(cancellation == null ? thrown : cancellation);
    } finally {
      synchronized (this) {
        // The broker may have given the id to another request already.
        open.remove(message.getId(), request);
        if (stopping) {
          notifyAll();
        }
      }
    }
  }

  private static String subjectOf(BrokerMessage message) {
    return switch (message.getBodyCase()) {
      case EXECUTE -> message.getExecute().getName();
      case RUN_COMMAND -> message.getRunCommand().getName();
      default -> message.getBodyCase().name().toLowerCase(Locale.ROOT);
    };
  }

  private static TenonException stoppingFailure() {
    return new TenonException(Status.Code.UNAVAILABLE, "The plugin is stopping");
  }
}
