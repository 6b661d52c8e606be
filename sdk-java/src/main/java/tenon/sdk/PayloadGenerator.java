package tenon.sdk;

import com.fasterxml.jackson.core.Base64Variant;
import com.fasterxml.jackson.core.Base64Variants;
import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.JsonStreamContext;
import com.fasterxml.jackson.core.util.JsonGeneratorDelegate;
import com.google.protobuf.ByteString;
import java.io.IOException;
import tenon.v1.BinaryValue;
import tenon.v1.Payload;

/** Moves binary values into a Payload as they are written. What it cannot move stays base64. */
final class PayloadGenerator extends JsonGeneratorDelegate {
  /** The protocol's limit for one Payload. */
  private static final int MAX_VALUES = 10_000;

  /** Each path repeats the keys above it, so together they could dwarf the text. */
  private static final int MAX_TOTAL_PATH_LENGTH = 1 << 19;

  private final Payload.Builder payload;
  private long totalPathLength;

  PayloadGenerator(JsonGenerator generator, Payload.Builder payload) {
    super(generator, false);
    this.payload = payload;
  }

  @Override
  public void writeBinary(Base64Variant variant, byte[] data, int offset, int length)
      throws IOException {
    String path = variant == Base64Variants.getDefaultVariant() ? claimPath() : null;
    if (path == null) {
      super.writeBinary(variant, data, offset, length);
      return;
    }
    writeString("");
    // The bytes are copied, since their owner may change them before they are sent.
    payload.addBinaryValues(
        BinaryValue.newBuilder().setPath(path).setData(ByteString.copyFrom(data, offset, length)));
  }

  /** Gives the path of the value about to be written, or null if the Payload cannot take it. */
  private String claimPath() {
    if (payload.getBinaryValuesCount() == MAX_VALUES || totalPathLength > MAX_TOTAL_PATH_LENGTH) {
      return null;
    }
    JsonStreamContext context = getOutputContext();
    String path =
        context.inArray()
            ? context.getParent().pathAsPointer() + "/" + context.getEntryCount()
            : context.pathAsPointer().toString();
    totalPathLength += path.length();
    // A path travels as UTF-8, which cannot hold half of a surrogate pair.
    boolean isSendable = Json.escapeLoneSurrogates(path).equals(path);
    return isSendable && totalPathLength <= MAX_TOTAL_PATH_LENGTH ? path : null;
  }
}
