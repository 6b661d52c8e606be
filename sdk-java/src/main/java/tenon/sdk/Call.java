package tenon.sdk;

import io.grpc.Status;
import java.time.Duration;
import java.util.Optional;
import tenon.v1.Progress;
import tenon.v1.ServiceKind;
import tenon.v1.ToolExecutionContext;

/**
 * One run of a tool, a command or the load hook. What it asks of the broker has that run's stack
 * and deadline, and fails once the run has ended.
 */
public class Call extends Host {
  private final Request request;
  private final ToolExecutionContext context;
  private final boolean readsWorkflowState;

  Call(
      ActivePlugin plugin,
      Request request,
      ToolExecutionContext context,
      boolean readsWorkflowState) {
    super(plugin, context.getCallId());
    this.request = request;
    this.context = context;
    this.readsWorkflowState = readsWorkflowState;
  }

  /** Gives "operator", "client:NAME" or "plugin:NAME". */
  public final String caller() {
    return context.getCaller();
  }

  /** Gives the stack that the call works on, if there is one. */
  public final Optional<String> stackId() {
    return Rpc.optional(context.hasStackId(), context.getStackId());
  }

  /** Gives the thinking mode that the caller asked for. */
  public final Optional<String> thinkingMode() {
    return Rpc.optional(context.hasThinkingMode(), context.getThinkingMode());
  }

  /** Gives the time that was left when the broker sent the call, or zero if it has no limit. */
  public final Duration timeout() {
    return Duration.ofMillis(Integer.toUnsignedLong(context.getTimeoutMs()));
  }

  /** Gives the W3C trace context, if there is one. */
  public final Optional<String> traceparent() {
    return Rpc.optional(!context.getTraceparent().isEmpty(), context.getTraceparent());
  }

  @Override
  public final boolean hasService(ServiceKind kind) {
    return context.getServicesList().contains(kind);
  }

  /**
   * Says whether the call was cancelled, ran out of time or has ended. It is for work that an
   * interrupt does not stop.
   */
  public final boolean isCancelled() {
    return request.isCancelled();
  }

  /**
   * Tells the caller how far the call has come. Reports that come too fast are merged into the
   * latest.
   */
  public final void progress(double done, double total, String message) {
    request.progress(report(done, message).setTotal(total).build());
  }

  /** Reports progress whose total is not known. */
  public final void progress(double done, String message) {
    request.progress(report(done, message).build());
  }

  /** Reads the outputs of earlier workflow steps, an object by step id. */
  public final <T> T workflowState(Class<T> type) {
    if (!readsWorkflowState) {
      throw new TenonException(
          Status.Code.FAILED_PRECONDITION,
          "To read the workflow state, give the tool readsWorkflowState()");
    }
    return Json.read("The workflow state", context.getWorkflowStateJson(), type);
  }

  private static Progress.Builder report(double done, String message) {
    return Progress.newBuilder().setDone(done).setMessage(TenonException.shorten(message));
  }
}
