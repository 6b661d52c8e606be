package conformance;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.StreamReadConstraints;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.google.protobuf.Descriptors.FieldDescriptor;
import com.google.protobuf.Message;
import com.google.protobuf.Timestamp;
import java.io.UncheckedIOException;
import java.time.Instant;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import tenon.sdk.Times;
import tenon.v1.Memory;
import tenon.v1.MemoryRecord;

/**
 * Converts between the protocol's messages and the suite's JSON, in which foo_json is parsed into
 * foo.
 */
final class Messages {
  static final ObjectMapper JSON =
      new ObjectMapper(
          JsonFactory.builder()
              .streamReadConstraints(
                  StreamReadConstraints.builder().maxStringLength(Integer.MAX_VALUE).build())
              .build());

  private Messages() {}

  /** Gives a message like the prototype, with those of the arguments that it has fields for. */
  @SuppressWarnings("unchecked")
  static <M extends Message> M fill(M prototype, JsonNode args) {
    Message.Builder builder = prototype.toBuilder();
    for (FieldDescriptor field : prototype.getDescriptorForType().getFields()) {
      JsonNode given = args.get(nameOf(field));
      // The stack is left to the SDK's onStack.
      if (given == null || field.getName().equals("stack_id")) {
        continue;
      }
      if (field.isRepeated()) {
        given.forEach(item -> builder.addRepeatedField(field, valueOf(builder, field, item)));
      } else {
        builder.setField(field, valueOf(builder, field, given));
      }
    }
    return (M) builder.build();
  }

  /** Gives what a member returned as plain data. */
  static Object plain(Object value) {
    if (value instanceof Optional<?> optional) {
      return plain(optional.orElse(null));
    } else if (value instanceof Stream<?> stream) {
      return plain(stream.toList());
    } else if (value instanceof List<?> list) {
      return list.stream().map(Messages::plain).toList();
    } else if (value instanceof Timestamp time) {
      return Times.toInstant(time).toString();
    } else if (value instanceof Memory memory) {
      return flatten(memory);
    }
    return value instanceof Message message ? fieldsOf(message) : value;
  }

  static JsonNode parse(String text) {
    try {
      return JSON.readTree(text.isEmpty() ? "null" : text);
    } catch (JsonProcessingException fault) {
      throw new UncheckedIOException(fault);
    }
  }

  private static Map<String, Object> flatten(Memory memory) {
    MemoryRecord record = memory.getRecord();
    FieldDescriptor kind =
        MemoryRecord.getDescriptor().findFieldByNumber(record.getKindCase().getNumber());
    Map<String, Object> flat = fieldsOf(memory);
    flat.putAll(fieldsOf(record));
    flat.putAll(fieldsOf((Message) record.getField(kind)));
    flat.put("kind", kind.getName());
    return flat;
  }

  private static Map<String, Object> fieldsOf(Message message) {
    Map<String, Object> fields = new LinkedHashMap<>();
    for (FieldDescriptor field : message.getDescriptorForType().getFields()) {
      if (!field.hasPresence() || message.hasField(field)) {
        Object value = message.getField(field);
        fields.put(nameOf(field), holdsJson(field) ? parse((String) value) : plain(value));
      }
    }
    return fields;
  }

  private static Object valueOf(Message.Builder parent, FieldDescriptor field, JsonNode given) {
    return switch (field.getJavaType()) {
      case STRING -> holdsJson(field) ? given.toString() : given.asText();
      case INT -> given.asInt();
      case FLOAT -> given.floatValue();
      case DOUBLE -> given.asDouble();
      case BOOLEAN -> given.asBoolean();
      case ENUM ->
          field.getEnumType().getValues().stream()
              .filter(each -> each.getName().endsWith(given.asText().toUpperCase(Locale.ROOT)))
              .findFirst()
              .orElseThrow();
      case MESSAGE ->
          field.getMessageType().equals(Timestamp.getDescriptor())
              ? Times.toTimestamp(Instant.parse(given.asText()))
              : fill(parent.newBuilderForField(field).build(), given);
      default -> throw new IllegalArgumentException("No member takes " + field);
    };
  }

  private static boolean holdsJson(FieldDescriptor field) {
    return field.getName().endsWith("_json");
  }

  private static String nameOf(FieldDescriptor field) {
    return field.getName().replaceFirst("_json$", "");
  }
}
