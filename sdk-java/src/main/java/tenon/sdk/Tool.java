package tenon.sdk;

import com.fasterxml.jackson.core.type.TypeReference;
import io.grpc.Status;
import java.lang.reflect.Type;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import tenon.v1.Payload;
import tenon.v1.ToolDefinition;

/**
 * Something that a plugin can be asked to do. Its id is "NAMESPACE.NAME", and its schemas follow
 * from the types that it takes and gives.
 *
 * <p>A record's component is required unless it is an Optional or has a {@link Default}. A result
 * that is not an object becomes {"result": …}. Void, Object, JsonNode and {@link RawJson} have no
 * schema.
 */
public final class Tool {
  /**
   * A tool's function. It has its thread to itself while it runs, and that thread is interrupted if
   * the call is cancelled.
   *
   * @param <I> the input
   * @param <O> the output
   */
  @FunctionalInterface
  public interface Handler<I, O> {
    /** Does the tool's work. Whatever it throws fails only this call. */
    O run(I input, Call call) throws Exception;
  }

  /**
   * A tool as it was registered. If it wraps its results, it wraps them all, so that they have one
   * shape.
   */
  record Prepared(
      ToolDefinition definition, Handler<Payload, Object> handler, boolean wrapsResult) {}

  private final ToolDefinition.Builder definition = ToolDefinition.newBuilder();
  private final List<Object> examples = new ArrayList<>();
  private final Type input;
  private final Type output;
  private final Handler<Payload, Object> handler;

  private <I> Tool(String name, Class<I> input, Type output, Handler<I, ?> typed) {
    definition.setName(name);
    this.input = input;
    this.output = output;
    handler =
        (payload, call) ->
            typed.run(Json.read("The input", payload, input, Status.Code.INVALID_ARGUMENT), call);
  }

  /** Makes a tool. */
  public static <I, O> Tool of(
      String name, Class<I> input, Class<O> output, Handler<I, O> handler) {
    return new Tool(name, input, output, handler);
  }

  /** Makes a tool whose output has a generic type, such as a list. */
  public static <I, O> Tool of(
      String name, Class<I> input, TypeReference<O> output, Handler<I, O> handler) {
    return new Tool(name, input, output.getType(), handler);
  }

  /** Sets the namespace, which is the plugin's name by default. */
  public Tool namespace(String namespace) {
    definition.setNamespace(namespace);
    return this;
  }

  /** Sets a name for people to read, such as "Text Summarizer". */
  public Tool title(String title) {
    definition.setTitle(title);
    return this;
  }

  /** Says what the tool does, for people and for models. */
  public Tool description(String description) {
    definition.setDescription(description);
    return this;
  }

  /** Sets the category, which is the namespace by default. */
  public Tool category(String category) {
    definition.setCategory(category);
    return this;
  }

  /** Gives JSON Schema in place of what follows from the input's type. */
  public Tool inputSchema(String json) {
    definition.setInputSchemaJson(json);
    return this;
  }

  /** Gives JSON Schema in place of what follows from the output's type. */
  public Tool outputSchema(String json) {
    definition.setOutputSchemaJson(json);
    return this;
  }

  /** Adds inputs that the tool accepts. {@code tenon plugin verify} calls it with them. */
  public Tool examples(Object... inputs) {
    examples.addAll(List.of(inputs));
    return this;
  }

  /** Says that the tool changes nothing. */
  public Tool readOnly() {
    definition.setReadOnly(true);
    return this;
  }

  /** Says that running the tool twice does no more than running it once. */
  public Tool idempotent() {
    definition.setIdempotent(true);
    return this;
  }

  /** Says that the tool may delete or overwrite what cannot be brought back. */
  public Tool destructive() {
    definition.setDestructive(true);
    return this;
  }

  /** Limits the time of each call. */
  public Tool timeout(Duration timeout) {
    definition.setTimeoutMs(CallOptions.milliseconds(timeout));
    return this;
  }

  /** Sets the trust, from 0 to 1, that a caller needs. */
  public Tool minTrust(double minTrust) {
    definition.setMinTrust(minTrust);
    return this;
  }

  /** Asks for {@link Call#workflowState}, which can be large. */
  public Tool readsWorkflowState() {
    definition.setReadsWorkflowState(true);
    return this;
  }

  String id(String pluginName) {
    return id(definition.getNamespace(), definition.getName(), pluginName);
  }

  static String id(String namespace, String name, String pluginName) {
    return (namespace.isEmpty() ? pluginName : namespace) + "." + name;
  }

  Prepared prepare() {
    ToolDefinition.Builder whole = definition.clone();
    if (whole.getInputSchemaJson().isEmpty()) {
      whole.setInputSchemaJson(Schemas.derive(input));
    }
    if (whole.getOutputSchemaJson().isEmpty()) {
      whole.setOutputSchemaJson(Schemas.derive(output));
    }
    Optional<String> wrapped = Schemas.wrapped(whole.getOutputSchemaJson());
    wrapped.ifPresent(whole::setOutputSchemaJson);
    examples.forEach(
        example ->
            whole.addExamplesJson(Json.write("An example", example, Status.Code.INVALID_ARGUMENT)));
    return new Prepared(whole.build(), handler, wrapped.isPresent());
  }
}
