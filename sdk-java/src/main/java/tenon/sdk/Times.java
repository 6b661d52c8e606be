package tenon.sdk;

import com.google.protobuf.Timestamp;
import java.time.Instant;

/** Converts the times in the protocol's messages, such as when a memory occurred. */
public final class Times {
  private Times() {}

  /** Gives an instant as a message's builder takes it. */
  public static Timestamp toTimestamp(Instant time) {
    return Timestamp.newBuilder()
        .setSeconds(time.getEpochSecond())
        .setNanos(time.getNano())
        .build();
  }

  /** Gives a message's time as an instant. A time that is not set reads as the start of 1970. */
  public static Instant toInstant(Timestamp time) {
    return Instant.ofEpochSecond(time.getSeconds(), time.getNanos());
  }
}
