package tenon.sdk;

import io.grpc.StatusRuntimeException;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** What the SDK's own requests have in common. */
final class Rpc {
  private Rpc() {}

  static <T> T call(Supplier<T> request) {
    try {
      return request.get();
    } catch (StatusRuntimeException failure) {
      throw TenonException.from(failure);
    }
  }

  /** Fetches the first page now, and each of the others as the stream reaches it. */
  static <P, T> Stream<T> paged(
      Function<String, P> fetch, Function<P, String> nextToken, Function<P, List<T>> items) {
    return Stream.iterate(
            call(() -> fetch.apply("")),
            Objects::nonNull,
            page -> {
              String token = nextToken.apply(page);
              return token.isEmpty() ? null : call(() -> fetch.apply(token));
            })
        .flatMap(page -> items.apply(page).stream());
  }

  static <T> Optional<T> optional(boolean isPresent, T value) {
    return isPresent ? Optional.of(value) : Optional.empty();
  }
}
