package tenon.sdk;

import com.fasterxml.classmate.ResolvedType;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.github.victools.jsonschema.generator.CustomDefinition;
import com.github.victools.jsonschema.generator.FieldScope;
import com.github.victools.jsonschema.generator.Option;
import com.github.victools.jsonschema.generator.OptionPreset;
import com.github.victools.jsonschema.generator.SchemaGenerator;
import com.github.victools.jsonschema.generator.SchemaGeneratorConfigBuilder;
import com.github.victools.jsonschema.generator.SchemaVersion;
import com.github.victools.jsonschema.module.jackson.JacksonModule;
import com.github.victools.jsonschema.module.jackson.JacksonOption;
import java.io.File;
import java.lang.reflect.Type;
import java.net.URL;
import java.nio.file.Path;
import java.time.ZoneId;
import java.time.temporal.TemporalAccessor;
import java.time.temporal.TemporalAmount;
import java.util.Date;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.OptionalInt;
import java.util.OptionalLong;
import java.util.Set;
import java.util.stream.StreamSupport;

/** Derives JSON Schema from Java's types, as {@link Json} reads and writes them. */
final class Schemas {
  private static final Set<Type> ANY_JSON =
      Set.of(Void.class, Object.class, RawJson.class, JsonNode.class, ObjectNode.class);
  private static final List<Class<?>> TEXTS =
      List.of(
          TemporalAccessor.class,
          TemporalAmount.class,
          ZoneId.class,
          Date.class,
          Locale.class,
          Path.class,
          File.class,
          URL.class,
          char[].class);
  private static final Map<Class<?>, String> OPTIONAL_NUMBERS =
      Map.of(
          OptionalInt.class,
          "integer",
          OptionalLong.class,
          "integer",
          OptionalDouble.class,
          "number");
  private static final SchemaGenerator GENERATOR = newGenerator();

  private Schemas() {}

  /**
   * Gives no text for a type that takes any JSON. The generator has caches that threads cannot
   * share.
   */
  static synchronized String derive(Type type) {
    return ANY_JSON.contains(type) ? "" : GENERATOR.generateSchema(type).toString();
  }

  /**
   * Gives the schema of {"result": …}, if the output that this one describes need not be an object.
   */
  static Optional<String> wrapped(String schema) {
    if (!(Json.read("The output schema", schema, JsonNode.class) instanceof ObjectNode result)
        || !allowsNonObjects(result)) {
      return Optional.empty();
    }
    ObjectNode wrapper = result.objectNode();
    if (result.has("$schema")) {
      wrapper.set("$schema", result.remove("$schema"));
    }
    // An $id of its own keeps "#" and "#/$defs/…" pointing where they did.
    if (!result.has("$id") && result.findValue("$ref") != null) {
      result.put("$id", "urn:tenon:result");
    }
    wrapper.put("type", "object").putObject("properties").set("result", result);
    wrapper.putArray("required").add("result");
    return Optional.of(wrapper.toString());
  }

  private static boolean allowsNonObjects(JsonNode schema) {
    JsonNode type = schema.get("type");
    if (type != null) {
      return !"object"
          .equals(type.isArray() && type.size() == 1 ? type.get(0).asText() : type.asText());
    }
    JsonNode branches = schema.has("anyOf") ? schema.get("anyOf") : schema.path("oneOf");
    return schema.has("const")
        || schema.has("enum")
        || StreamSupport.stream(branches.spliterator(), false).anyMatch(Schemas::allowsNonObjects);
  }

  private static SchemaGenerator newGenerator() {
    SchemaGeneratorConfigBuilder config =
        new SchemaGeneratorConfigBuilder(
                Json.MAPPER.copy(), SchemaVersion.DRAFT_2020_12, OptionPreset.PLAIN_JSON)
            .with(Option.MAP_VALUES_AS_ADDITIONAL_PROPERTIES)
            .with(
                new JacksonModule(
                    JacksonOption.FLATTENED_ENUMS_FROM_JSONPROPERTY,
                    JacksonOption.FLATTENED_ENUMS_FROM_JSONVALUE));
    config
        .forTypesInGeneral()
        .withPropertySorter((first, second) -> 0)
        .withCustomDefinitionProvider((type, context) -> specialSchema(type));
    config
        .forFields()
        .withRequiredCheck(Schemas::isRequired)
        .withDefaultResolver(Schemas::defaultOf);
    return new SchemaGenerator(config.build());
  }

  /** Describes a type whose JSON differs from its fields, and gives null for any other. */
  private static CustomDefinition specialSchema(ResolvedType resolved) {
    Class<?> type = resolved.getErasedType();
    ObjectNode schema = Json.MAPPER.createObjectNode();
    if (type == byte[].class) {
      schema.put("type", "string").put("contentEncoding", "base64");
    } else if (OPTIONAL_NUMBERS.containsKey(type)) {
      schema.putArray("type").add(OPTIONAL_NUMBERS.get(type)).add("null");
    } else if (!type.isEnum() && TEXTS.stream().anyMatch(text -> text.isAssignableFrom(type))) {
      schema.put("type", "string");
    } else if (!JsonNode.class.isAssignableFrom(type)) {
      return null;
    }
    return new CustomDefinition(
        schema, CustomDefinition.DefinitionType.INLINE, CustomDefinition.AttributeInclusion.NO);
  }

  private static boolean isRequired(FieldScope field) {
    Class<?> type = field.getRawMember().getType();
    return type != Optional.class
        && !OPTIONAL_NUMBERS.containsKey(type)
        && field.getAnnotation(Default.class) == null;
  }

  private static Object defaultOf(FieldScope field) {
    Default given = field.getAnnotation(Default.class);
    if (given == null || field.isFakeContainerItemScope()) {
      return null;
    }
    Class<?> type = field.getRawMember().getType();
    return type == String.class || type.isEnum()
        ? given.value()
        : Json.read("The default of " + field.getName(), given.value(), JsonNode.class);
  }
}
