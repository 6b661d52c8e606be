package tenon.sdk;

import com.google.protobuf.Any;
import com.google.protobuf.InvalidProtocolBufferException;
import io.grpc.Metadata;
import io.grpc.Status;
import java.net.SocketException;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutionException;
import tenon.v1.Failure;
import tenon.v1.StatusDetails;
import tenon.v1.Violation;

/** Any failure in Tenon. A handler throws one to choose the code that its caller gets. */
public final class TenonException extends RuntimeException {
  private static final long serialVersionUID = 1L;
  private static final Metadata.Key<byte[]> STATUS_DETAILS =
      Metadata.Key.of("grpc-status-details-bin", Metadata.BINARY_BYTE_MARSHALLER);
  private static final int MAX_VIOLATIONS = 20;
  private static final int MAX_TEXT_CHARS = 8 * 1024;
  private static final int MAX_DETAILS_CHARS = 512 * 1024;

  private final Failure failure;

  /** Makes a failure with a gRPC status code. */
  public TenonException(Status.Code code, String message) {
    this(code, message, null);
  }

  /** Makes a failure whose cause goes to the plugin's log, and not to the caller. */
  public TenonException(Status.Code code, String message, Throwable cause) {
    this(
        Failure.newBuilder()
            .setCode(code.value())
            .setMessage(Objects.toString(message, code.name()))
            .build(),
        cause);
  }

  TenonException(Failure failure, Throwable cause) {
    super(failure.getMessage(), cause);
    this.failure = failure;
  }

  /** Converts anything that was thrown, such as the StatusRuntimeException of a generated stub. */
  public static TenonException from(Throwable thrown) {
    if (thrown instanceof TenonException same) {
      return same;
    }
    return brokerFailure(thrown)
        .orElseGet(
            () -> {
              Status status = Status.fromThrowable(thrown);
              if (status.getCode() == Status.Code.UNKNOWN) {
                return new TenonException(Status.Code.UNKNOWN, thrown.toString(), thrown)
                    .withMayHaveRun(true);
              }
              Throwable cause = status.getCause();
              String message = Objects.toString(status.getDescription(), status.getCode().name());
              return new TenonException(
                      status.getCode(), cause == null ? message : message + ": " + cause, thrown)
                  .withMayHaveRun(
                      !(cause instanceof SocketException refused && isConnectFailure(refused)));
            });
  }

  /** Gives the gRPC status code. */
  public Status.Code code() {
    Status.Code code = Status.fromCodeValue(failure.getCode()).getCode();
    return code == Status.Code.OK ? Status.Code.UNKNOWN : code;
  }

  /** Gives the broker's stable name for the cause, one of {@link Reason}, or an empty text. */
  public String reason() {
    return failure.getReason();
  }

  /** Is false when no plugin saw the call, so that a retry is safe. */
  public boolean mayHaveRun() {
    return failure.getMayHaveRun();
  }

  /** Gives the faults in an input or output, each with its JSON Pointer. */
  public List<Violation> violations() {
    return failure.getViolationsList();
  }

  /** Reads anything more that a caller can act on. */
  public <T> Optional<T> details(Class<T> type) {
    String text = failure.getDetailsJson();
    return text.isEmpty()
        ? Optional.empty()
        : Optional.ofNullable(Json.read("The details", text, type));
  }

  /** Gives a copy with one more violation, whose path is a JSON Pointer. */
  public TenonException withViolation(String path, String message) {
    return copy(
        failure.toBuilder()
            .addViolations(Violation.newBuilder().setPath(path).setMessage(message)));
  }

  /** Gives a copy with these details, which are written as JSON. */
  public TenonException withDetails(Object details) {
    return copy(
        failure.toBuilder()
            .setDetailsJson(Json.write("The details", details, Status.Code.INTERNAL)));
  }

  TenonException withReason(String reason) {
    return copy(failure.toBuilder().setReason(reason));
  }

  TenonException withMayHaveRun(boolean mayHaveRun) {
    return copy(failure.toBuilder().setMayHaveRun(mayHaveRun));
  }

  /**
   * Gives what a handler's caller is told. Tenon's own failures keep their code, even from inside a
   * future's exception. Any other exception is UNKNOWN, with its class and message.
   */
  static Failure toFailure(Throwable thrown) {
    boolean isWrapper =
        thrown instanceof CompletionException || thrown instanceof ExecutionException;
    if (isWrapper && thrown.getCause() != null) {
      return toFailure(thrown.getCause());
    }
    Failure whole =
        (thrown instanceof TenonException own
                ? own
                : brokerFailure(thrown)
                    .orElseGet(() -> new TenonException(Status.Code.UNKNOWN, thrown.toString())))
            .failure;
    // A message that is too large to send would end the stream.
    Failure.Builder bounded =
        Failure.newBuilder().setCode(whole.getCode()).setMessage(shorten(whole.getMessage()));
    if (whole.getDetailsJson().length() <= MAX_DETAILS_CHARS) {
      bounded.setDetailsJson(whole.getDetailsJson());
    }
    whole.getViolationsList().stream()
        .limit(MAX_VIOLATIONS)
        .forEach(
            each ->
                bounded
                    .addViolationsBuilder()
                    .setPath(shorten(each.getPath()))
                    .setMessage(shorten(each.getMessage())));
    return bounded.build();
  }

  static String shorten(String text) {
    return text.length() <= MAX_TEXT_CHARS ? text : text.substring(0, MAX_TEXT_CHARS) + "…";
  }

  private TenonException copy(Failure.Builder changed) {
    return new TenonException(changed.build(), getCause());
  }

  /** Netty reports a failure to connect, and no other, with the address added to its cause. */
  private static boolean isConnectFailure(SocketException failure) {
    return failure.getClass().getSimpleName().startsWith("Annotated");
  }

  private static Optional<TenonException> brokerFailure(Throwable thrown) {
    Metadata trailers = Status.trailersFromThrowable(thrown);
    byte[] details = trailers == null ? null : trailers.get(STATUS_DETAILS);
    if (details == null) {
      return Optional.empty();
    }
    try {
      for (Any detail : StatusDetails.parseFrom(details).getDetailsList()) {
        if (detail.is(Failure.class)) {
          return Optional.of(new TenonException(detail.unpack(Failure.class), thrown));
        }
      }
      return Optional.empty();
    } catch (InvalidProtocolBufferException notTenons) {
      return Optional.empty();
    }
  }
}
