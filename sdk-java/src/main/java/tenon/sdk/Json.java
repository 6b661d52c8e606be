package tenon.sdk;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonGenerationException;
import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.JsonParseException;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonPointer;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.core.StreamReadConstraints;
import com.fasterxml.jackson.core.util.JsonGeneratorDelegate;
import com.fasterxml.jackson.core.util.JsonParserDelegate;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonMappingException;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.SerializationFeature;
import com.fasterxml.jackson.databind.cfg.JsonNodeFeature;
import com.fasterxml.jackson.databind.json.JsonMapper;
import com.fasterxml.jackson.datatype.jdk8.Jdk8Module;
import com.fasterxml.jackson.datatype.jsr310.JavaTimeModule;
import io.grpc.Status;
import java.io.IOException;
import java.io.StringWriter;
import java.lang.reflect.Type;
import tenon.v1.BinaryValue;
import tenon.v1.Payload;

/**
 * Converts between Java's values and JSON text. Nothing is lost silently, and a fault has its path.
 */
final class Json {
  /** The broker has its own limit on payloads, so texts need none here. */
  private static final StreamReadConstraints LONG_TEXTS =
      StreamReadConstraints.builder()
          .maxStringLength(Integer.MAX_VALUE)
          .maxNameLength(Integer.MAX_VALUE)
          .build();

  static final ObjectMapper MAPPER =
      JsonMapper.builder(JsonFactory.builder().streamReadConstraints(LONG_TEXTS).build())
          .addModules(new Jdk8Module(), new JavaTimeModule())
          .enable(DeserializationFeature.USE_BIG_DECIMAL_FOR_FLOATS)
          .enable(DeserializationFeature.FAIL_ON_TRAILING_TOKENS)
          .disable(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES)
          .disable(DeserializationFeature.ADJUST_DATES_TO_CONTEXT_TIME_ZONE)
          .disable(JsonNodeFeature.STRIP_TRAILING_BIGDECIMAL_ZEROES)
          .disable(SerializationFeature.WRITE_DATES_AS_TIMESTAMPS)
          .disable(SerializationFeature.WRITE_DURATIONS_AS_TIMESTAMPS)
          .defaultPropertyInclusion(
              JsonInclude.Value.construct(
                  JsonInclude.Include.NON_ABSENT, JsonInclude.Include.ALWAYS))
          .build();

  private static final Payload EMPTY_OBJECT = textOnly("{}");

  private Json() {}

  /** Reads what the broker or another tool gave. */
  static <T> T read(String what, String text, Class<T> type) {
    return read(what, text, type, Status.Code.INTERNAL);
  }

  static <T> T read(String what, String text, Type type, Status.Code onFault) {
    return read(what, textOnly(text), type, onFault);
  }

  /** Reads a value. The protocol writes an empty object as no text at all. */
  @SuppressWarnings("unchecked")
  static <T> T read(String what, Payload payload, Type type, Status.Code onFault) {
    if (type == Void.class) {
      return null;
    }
    Payload given = payload.getJson().isEmpty() ? EMPTY_OBJECT : payload;
    try {
      if (type == RawJson.class) {
        return (T) new RawJson(PayloadParser.inline(given));
      }
      JsonParser text = MAPPER.createParser(given.getJson());
      try (JsonParser parser =
          new ExactParser(
              given.getBinaryValuesCount() == 0 ? text : new PayloadParser(text, given))) {
        return MAPPER.readValue(parser, MAPPER.constructType(type));
      }
    } catch (IOException fault) {
      throw explain(
          what + " cannot be read as " + type.getTypeName(), fault, JsonPointer.empty(), onFault);
    }
  }

  /** Gives a Payload that has no binary values. */
  static Payload textOnly(String json) {
    return Payload.newBuilder().setJson(json).build();
  }

  static String write(String what, Object value, Status.Code onFault) {
    return write(what, value, onFault, null);
  }

  /** Binary values go to {@code payload}, or are written as base64 if that is null. */
  private static String write(
      String what, Object value, Status.Code onFault, Payload.Builder payload) {
    if (value instanceof RawJson raw) {
      return escapeLoneSurrogates(raw.text().strip());
    }
    StringWriter text = new StringWriter();
    JsonGenerator generator = null;
    try {
      JsonGenerator plain = MAPPER.createGenerator(text);
      generator =
          new FiniteGenerator(payload == null ? plain : new PayloadGenerator(plain, payload));
      MAPPER.writeValue(generator, value);
      generator.close();
      return escapeLoneSurrogates(text.toString());
    } catch (IOException fault) {
      JsonPointer at =
          generator == null ? JsonPointer.empty() : generator.getOutputContext().pathAsPointer();
      throw explain(what + " cannot be written as JSON", fault, at, onFault);
    }
  }

  /** Writes the input of a tool or a workflow, for which null is an empty object. */
  static Payload writeInput(Object input, boolean acceptsBinary) {
    if (input == null) {
      return EMPTY_OBJECT;
    }
    Payload.Builder payload = Payload.newBuilder();
    String text =
        write("The input", input, Status.Code.INVALID_ARGUMENT, acceptsBinary ? payload : null);
    return payload.setJson(text).build();
  }

  /** Makes an object of any value, as every result is one on the wire. */
  static Payload writeResult(Object value, boolean alwaysWrap, boolean acceptsBinary) {
    Payload.Builder payload = Payload.newBuilder();
    String text = write("The result", value, Status.Code.INTERNAL, acceptsBinary ? payload : null);
    if (!alwaysWrap && text.startsWith("{")) {
      return payload.setJson(text).build();
    }
    for (BinaryValue.Builder each : payload.getBinaryValuesBuilderList()) {
      each.setPath("/result" + each.getPath());
    }
    return payload.setJson("{\"result\":" + text + "}").build();
  }

  private static TenonException explain(
      String summary, IOException fault, JsonPointer fallback, Status.Code code) {
    JsonPointer path = fallback;
    // The generator knows best where it refused a value, since Jackson's own path leaves out the
    // index in an array of primitives.
    if (fault instanceof JsonMappingException mapping
        && !(fault.getCause() instanceof JsonGenerationException)) {
      path = JsonPointer.empty();
      for (JsonMappingException.Reference step : mapping.getPath()) {
        path =
            step.getFieldName() == null
                ? path.appendIndex(Math.max(0, step.getIndex()))
                : path.appendProperty(step.getFieldName());
      }
    }
    String why =
        fault instanceof JsonProcessingException json
            ? json.getOriginalMessage()
            : fault.toString();
    String where = path.matches() ? "" : " at " + path;
    return new TenonException(code, summary + where + ": " + why, fault)
        .withViolation(path.toString(), why);
  }

  /** UTF-8 cannot hold half of a surrogate pair, and protobuf would send a question mark for it. */
  static String escapeLoneSurrogates(String json) {
    StringBuilder escaped = new StringBuilder();
    int copied = 0;
    int index = 0;
    while (index < json.length()) {
      int point = json.codePointAt(index);
      if (point >= Character.MIN_SURROGATE && point <= Character.MAX_SURROGATE) {
        escaped
            .append(json, copied, index)
            .append('\\')
            .append('u')
            .append(Integer.toHexString(point));
        copied = index + 1;
      }
      index += Character.charCount(point);
    }
    return copied == 0 ? json : escaped.append(json, copied, json.length()).toString();
  }

  /**
   * JSON Schema counts 2.0 and 1e3 as integers. Jackson takes those, but would also cut 2.5 to 2.
   */
  private static final class ExactParser extends JsonParserDelegate {
    ExactParser(JsonParser parser) {
      super(parser);
    }

    @Override
    public int getValueAsInt() throws IOException {
      requireWhole();
      return super.getValueAsInt();
    }

    @Override
    public long getValueAsLong() throws IOException {
      requireWhole();
      return super.getValueAsLong();
    }

    private void requireWhole() throws IOException {
      if (hasToken(JsonToken.VALUE_NUMBER_FLOAT)
          && getDecimalValue().stripTrailingZeros().scale() > 0) {
        throw new JsonParseException(this, getText() + " is not an integer");
      }
    }
  }

  /** Refuses NaN and the infinities, which Jackson would write as strings. */
  private static final class FiniteGenerator extends JsonGeneratorDelegate {
    FiniteGenerator(JsonGenerator generator) {
      super(generator, false);
    }

    @Override
    public void writeNumber(double value) throws IOException {
      super.writeNumber(value);
      requireFinite(value);
    }

    @Override
    public void writeNumber(float value) throws IOException {
      super.writeNumber(value);
      requireFinite(value);
    }

    @Override
    public void writeArray(double[] values, int offset, int length) throws IOException {
      writeStartArray();
      for (int index = offset; index < offset + length; index++) {
        writeNumber(values[index]);
      }
      writeEndArray();
    }

    /** This comes after the write, by which time the generator's path has reached the value. */
    private void requireFinite(double value) throws IOException {
      if (!Double.isFinite(value)) {
        throw new JsonGenerationException("JSON has no " + value, this);
      }
    }
  }
}
