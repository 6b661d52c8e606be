package tenon.sdk;

import com.fasterxml.jackson.core.Base64Variant;
import com.fasterxml.jackson.core.Base64Variants;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.core.util.JsonParserDelegate;
import com.google.protobuf.ByteString;
import java.io.IOException;
import java.io.OutputStream;
import java.io.Writer;
import java.util.Base64;
import java.util.HashMap;
import java.util.Map;
import tenon.v1.Payload;

/**
 * Reads a Payload as if each binary value's base64 stood in its text. A deserializer that asks for
 * bytes gets them as they came, and only one that asks for text pays for the encoding.
 */
final class PayloadParser extends JsonParserDelegate {
  private final Map<String, ByteString> byPath = new HashMap<>();

  /** Jackson asks for a text in several steps, which should not each encode it. */
  private ByteString lastEncoded;

  private String lastBase64;

  PayloadParser(JsonParser parser, Payload payload) {
    super(parser);
    payload.getBinaryValuesList().forEach(value -> byPath.put(value.getPath(), value.getData()));
  }

  /** Gives the text with base64 in the place of each binary value, and nothing else changed. */
  static String inline(Payload payload) throws IOException {
    String json = payload.getJson();
    if (payload.getBinaryValuesCount() == 0) {
      return json;
    }
    StringBuilder whole = new StringBuilder();
    int copied = 0;
    try (var parser = new PayloadParser(Json.MAPPER.createParser(json.toCharArray()), payload)) {
      while (parser.nextToken() != null) {
        if (parser.bytes() != null) {
          int closingQuote = (int) parser.currentLocation().getCharOffset() - 1;
          whole.append(json, copied, closingQuote).append(parser.getText());
          copied = closingQuote;
        }
      }
    }
    return whole.append(json, copied, json.length()).toString();
  }

  @Override
  public byte[] getBinaryValue(Base64Variant variant) throws IOException {
    ByteString bytes = bytes();
    if (bytes == null) {
      return super.getBinaryValue(variant);
    }
    return variant == Base64Variants.getDefaultVariant()
        ? bytes.toByteArray()
        : variant.decode(getText());
  }

  @Override
  public int readBinaryValue(Base64Variant variant, OutputStream out) throws IOException {
    byte[] bytes = getBinaryValue(variant);
    out.write(bytes);
    return bytes.length;
  }

  @Override
  public String getText() throws IOException {
    ByteString bytes = bytes();
    if (bytes == null) {
      return super.getText();
    }
    if (bytes != lastEncoded) {
      lastBase64 = Base64.getEncoder().encodeToString(bytes.toByteArray());
      lastEncoded = bytes;
    }
    return lastBase64;
  }

  @Override
  public int getText(Writer writer) throws IOException {
    if (bytes() == null) {
      return super.getText(writer);
    }
    writer.write(getText());
    return getTextLength();
  }

  @Override
  public String nextTextValue() throws IOException {
    return nextToken() == JsonToken.VALUE_STRING ? getText() : null;
  }

  @Override
  public String getValueAsString() throws IOException {
    return getValueAsString(null);
  }

  @Override
  public String getValueAsString(String fallback) throws IOException {
    return hasToken(JsonToken.VALUE_STRING) ? getText() : super.getValueAsString(fallback);
  }

  @Override
  public boolean hasTextCharacters() {
    return false;
  }

  @Override
  public char[] getTextCharacters() throws IOException {
    return bytes() == null ? super.getTextCharacters() : getText().toCharArray();
  }

  @Override
  public int getTextOffset() throws IOException {
    return bytes() == null ? super.getTextOffset() : 0;
  }

  @Override
  public int getTextLength() throws IOException {
    return bytes() == null ? super.getTextLength() : getText().length();
  }

  /** Gives the binary value at the current token, or null. Only its path makes a string one. */
  private ByteString bytes() throws IOException {
    return hasToken(JsonToken.VALUE_STRING) && delegate.getTextLength() == 0
        ? byPath.get(getParsingContext().pathAsPointer().toString())
        : null;
  }
}
