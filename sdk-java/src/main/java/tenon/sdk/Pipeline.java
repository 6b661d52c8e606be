package tenon.sdk;

import io.grpc.Channel;
import io.grpc.Metadata;
import io.grpc.Status;
import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import tenon.v1.CallEvent;
import tenon.v1.CallToolRequest;
import tenon.v1.Payload;
import tenon.v1.PipelineCall;
import tenon.v1.PipelineRequest;
import tenon.v1.PipelineResponse;
import tenon.v1.Progress;
import tenon.v1.ToolServiceGrpc;

/** One stream of tool calls. Nothing on it is ever replayed. */
final class Pipeline {
  /** A listener that falls further behind than this misses the oldest reports. */
  private static final int PROGRESS_BACKLOG = 256;

  /** The broker words a missed timeout best. This end steps in only when the broker is silent. */
  private static final long TIMEOUT_GRACE_MS = 1000;

  /** A call with no request stands for the cancellation of that id. */
  private final BatchStream<PipelineCall> stream = new BatchStream<>(new Dispatcher());

  private final Map<Integer, OpenCall> open = new HashMap<>();
  private int lastId;
  private boolean answered;
  private boolean ended;

  void start(Channel channel) {
    stream.open(
        channel, ToolServiceGrpc.getPipelineMethod(), this::pack, this::deliver, this::fail);
  }

  void close() {
    stream.cancel();
  }

  /** Refuses the call once the stream has ended or is out of ids. */
  synchronized boolean add(OpenCall call) {
    if (ended || lastId == Integer.MAX_VALUE) {
      return false;
    }
    int id = ++lastId;
    open.put(id, call);
    stream.push(PipelineCall.newBuilder().setId(id).setRequest(call.request).build());
    call.output.whenComplete((output, failure) -> abandon(id));
    return true;
  }

  /** Cancels the call, unless the broker has answered it. */
  private synchronized void abandon(int id) {
    OpenCall call = open.remove(id);
    if (call != null && call.sent) {
      stream.push(PipelineCall.newBuilder().setId(id).build());
    }
  }

  /** Leaves out the calls that were given up while they waited. */
  private synchronized PipelineRequest pack(List<PipelineCall> calls) {
    PipelineRequest.Builder batch =
        PipelineRequest.newBuilder().setMaxReceiveBytes(Integer.MAX_VALUE);
    for (PipelineCall each : calls) {
      if (!each.hasRequest()) {
        batch.addCancel(each.getId());
      } else if (open.containsKey(each.getId())) {
        open.get(each.getId()).sent = true;
        batch.addCalls(each);
      }
    }
    return batch.build();
  }

  private synchronized void deliver(PipelineResponse batch) {
    answered = true;
    for (CallEvent event : batch.getEventsList()) {
      OpenCall call = open.get(event.getId());
      if (call == null) {
        continue;
      }
      if (event.hasProgress()) {
        call.report(event.getProgress());
      } else if (event.hasOutputJson() || event.hasOutput()) {
        open.remove(event.getId());
        Payload output =
            event.hasOutput() ? event.getOutput() : Json.textOnly(event.getOutputJson());
        call.finish(() -> call.output.complete(output));
      } else if (event.hasFailure()) {
        open.remove(event.getId());
        call.fail(new TenonException(event.getFailure(), null));
      }
    }
  }

  private synchronized void fail(Status status, Metadata trailers) {
    ended = true;
    TenonException loss =
        status.isOk()
            ? new TenonException(Status.Code.UNAVAILABLE, "The broker ended the stream")
            : TenonException.from(status.asRuntimeException(trailers));
    boolean tooLarge =
        loss.code() == Status.Code.RESOURCE_EXHAUSTED
            && loss.getMessage().contains("larger than max");
    if (tooLarge) {
      loss =
          new TenonException(
                  loss.code(),
                  "The input is past the broker's limits.max_payload_bytes: " + loss.getMessage())
              .withReason(Reason.PAYLOAD_TOO_LARGE);
    }
    boolean turnedAway =
        !answered
            && (tooLarge
                || loss.code() == Status.Code.UNAUTHENTICATED
                || loss.code() == Status.Code.PERMISSION_DENIED);
    List<OpenCall> lost = List.copyOf(open.values());
    open.clear();
    for (OpenCall call : lost) {
      call.fail(loss.withMayHaveRun(call.sent && !turnedAway));
    }
  }

  /** One call. Completing its output from outside, in any way, cancels it. */
  static final class OpenCall {
    final CallToolRequest request;

    /**
     * It may complete on the transport's thread, so a user's code must not be chained to it
     * directly.
     */
    final CompletableFuture<Payload> output = new CompletableFuture<>();

    /** Whether it has left this process. */
    volatile boolean sent;

    private final Consumer<Progress> onProgress;
    private final Queue<Runnable> backlog = new ArrayDeque<>();
    private boolean draining;

    OpenCall(CallToolRequest request, Consumer<Progress> onProgress) {
      this.request = request;
      this.onProgress = onProgress;
      if (request.hasTimeoutMs()) {
        output.orTimeout(request.getTimeoutMs() + TIMEOUT_GRACE_MS, TimeUnit.MILLISECONDS);
      }
    }

    private void report(Progress progress) {
      if (onProgress != null) {
        enqueue(() -> onProgress.accept(progress));
      }
    }

    private void fail(TenonException failure) {
      finish(() -> output.completeExceptionally(failure));
    }

    private void finish(Runnable completion) {
      if (onProgress == null) {
        completion.run();
      } else {
        enqueue(completion);
      }
    }

    /** The listener runs in another thread, where it holds up no other call. */
    private synchronized void enqueue(Runnable task) {
      if (backlog.size() == PROGRESS_BACKLOG) {
        backlog.remove();
      }
      backlog.add(task);
      if (!draining) {
        draining = true;
        Threads.POOL.execute(this::drain);
      }
    }

    private void drain() {
      for (Runnable task = next(); task != null && !output.isDone(); task = next()) {
        try {
          task.run();
        } catch (RuntimeException | Error thrown) {
          output.completeExceptionally(thrown);
        }
      }
    }

    private synchronized Runnable next() {
      draining = !backlog.isEmpty();
      return backlog.poll();
    }
  }
}
