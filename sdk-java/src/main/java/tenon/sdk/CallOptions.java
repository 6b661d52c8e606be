package tenon.sdk;

import io.grpc.Status;
import java.time.Duration;
import java.util.function.Consumer;
import tenon.v1.CallToolRequest;
import tenon.v1.Progress;

/** Changes a call of a tool. Each method gives a copy, so threads may share one. */
public final class CallOptions {
  /** The options to start from. */
  public static final CallOptions DEFAULT =
      new CallOptions(CallToolRequest.getDefaultInstance(), null);

  private static final Duration LONGEST = Duration.ofMillis(Integer.MAX_VALUE);

  final CallToolRequest request;
  final Consumer<Progress> onProgress;

  private CallOptions(CallToolRequest request, Consumer<Progress> onProgress) {
    this.request = request;
    this.onProgress = onProgress;
  }

  /** Has the broker end the call after this time. */
  public CallOptions withTimeout(Duration timeout) {
    return new CallOptions(
        request.toBuilder().setTimeoutMs(milliseconds(timeout)).build(), onProgress);
  }

  /** Passes a thinking mode on to the tool. */
  public CallOptions withThinkingMode(String mode) {
    return new CallOptions(request.toBuilder().setThinkingMode(mode).build(), onProgress);
  }

  /** Continues a W3C trace context; by default, that of the call being handled. */
  public CallOptions withTraceparent(String traceparent) {
    return new CallOptions(request.toBuilder().setTraceparent(traceparent).build(), onProgress);
  }

  /** Hears the call's progress in another thread, one report at a time and before the result. */
  public CallOptions withProgress(Consumer<Progress> listener) {
    return new CallOptions(request, listener);
  }

  /** Rounds up, into the range that the protocol's timeouts have. */
  static int milliseconds(Duration timeout) {
    if (timeout.isNegative() || timeout.isZero()) {
      throw new TenonException(
          Status.Code.INVALID_ARGUMENT, "The timeout must be above 0, not " + timeout);
    }
    return timeout.compareTo(LONGEST) >= 0
        ? Integer.MAX_VALUE
        : (int) timeout.plusNanos(999_999).toMillis();
  }
}
