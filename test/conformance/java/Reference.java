package conformance;

import com.fasterxml.jackson.core.type.TypeReference;
import com.fasterxml.jackson.databind.JsonNode;
import io.grpc.Status;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicInteger;
import tenon.sdk.Call;
import tenon.sdk.CommandCall;
import tenon.sdk.Content;
import tenon.sdk.Default;
import tenon.sdk.Health;
import tenon.sdk.Host;
import tenon.sdk.Plugin;
import tenon.sdk.TenonException;
import tenon.sdk.Tool;
import tenon.v1.ServiceKind;

/** The reference plugin in Java. */
final class Reference {
  record Greet(
      String name,
      @Default("Hello") String greeting,
      @Default("1") int times,
      Optional<List<String>> tags) {}

  record Text(String text) {}

  record Add(long a, long b) {}

  record Repeat(String text, int times) {}

  record Data(byte[] data) {}

  record Part(String name, byte[] data) {}

  record Bundle(List<Part> parts, Map<String, byte[]> extras) {}

  record Fail(int code, String message) {}

  record Crash(String message) {}

  record Count(int to) {}

  record Wait(String key) {}

  record Block(Path path) {}

  record Describe(@Default("") String key) {}

  record Offer(String name) {}

  record Invoke(String member, Optional<JsonNode> args) {}

  record Empty() {}

  record Saved(int activations, int deactivations) {}

  private static final byte[] BYTES = {1, 2, 3};

  private final AtomicInteger contextChanges = new AtomicInteger();
  private final List<String> cancelled = new CopyOnWriteArrayList<>();
  private volatile Saved saved = new Saved(0, 0);

  public static void main(String[] args) {
    Reference reference = new Reference();
    new Plugin("reference", "1.2.3")
        .description("The reference plugin")
        .capabilities("conformance")
        .maxConcurrency(16)
        .tools(reference.tools().toArray(Tool[]::new))
        .command("say", "Print the arguments", Reference::say)
        .onActivate(reference::activate)
        .onDeactivate(reference::deactivate)
        .onContextChange(host -> reference.contextChanges.incrementAndGet())
        .health(
            host ->
                host.config("sick", String.class)
                    .map(why -> new Health(false, why, Map.of("sick", true)))
                    .orElse(Health.OK))
        .onStatus(
            (status, host) ->
                Map.of(
                    "activations", reference.saved.activations(), "core_id", status.get("core_id")))
        .onLoad((load, call) -> Map.of("motto", "Hold fast", "stack_id", call.stackId()))
        .serve();
  }

  private List<Tool> tools() {
    return List.of(
        Tool.of("greet", Greet.class, Text.class, Reference::greet)
            .title("Greeter")
            .description("Greet someone.")
            .category("manners")
            .readOnly()
            .idempotent()
            .examples(Map.of("name", "Ada")),
        Tool.of("add", Add.class, long.class, (in, call) -> in.a() + in.b()),
        Tool.of(
            "split",
            Text.class,
            new TypeReference<List<String>>() {},
            (in, call) -> List.of(in.text().split(" ", -1))),
        Tool.of("nothing", Void.class, Void.class, (in, call) -> null),
        Tool.of("echo", JsonNode.class, JsonNode.class, (in, call) -> in),
        Tool.of(
            "repeat",
            Repeat.class,
            Text.class,
            (in, call) -> new Text(in.text().repeat(in.times()))),
        Tool.of("reverse", Data.class, Data.class, Reference::reverse),
        Tool.of("bundle", Bundle.class, Bundle.class, (in, call) -> in),
        Tool.of(
            "picture", Void.class, Content.class, (in, call) -> Content.image(BYTES, "image/png")),
        Tool.of(
            "attachment",
            Void.class,
            Content.class,
            (in, call) -> Content.file(BYTES, "my data.bin", "application/octet-stream")),
        Tool.of("fail", Fail.class, Void.class, Reference::fail),
        Tool.of("crash", Crash.class, Void.class, Reference::crash),
        Tool.of("misreport", Void.class, Empty.class, (in, call) -> new Empty())
            .outputSchema("{\"type\": \"object\", \"required\": [\"n\"]}"),
        Tool.of("count", Count.class, Object.class, Reference::count),
        Tool.of("wait", Wait.class, Void.class, this::await),
        Tool.of("block", Block.class, Empty.class, Reference::block),
        Tool.of("hurry", Void.class, Void.class, (in, call) -> untilCancelled())
            .timeout(Duration.ofMillis(200)),
        Tool.of("state", Void.class, Object.class, this::state),
        Tool.of("context", Describe.class, Object.class, Reference::describe),
        Tool.of("offer", Offer.class, Empty.class, this::offer),
        Tool.of("invoke", Invoke.class, Object.class, Reference::invoke));
  }

  private void activate(Host host) throws IOException {
    if (host.config("refuse", Boolean.class).orElse(false)) {
      throw new IllegalStateException("told to refuse");
    }
    Path file = host.dataDir().resolve("state.json");
    Saved before = Files.exists(file) ? Messages.JSON.readValue(file.toFile(), Saved.class) : saved;
    saved = new Saved(before.activations() + 1, before.deactivations());
  }

  private void deactivate(Host host) throws IOException {
    saved = new Saved(saved.activations(), saved.deactivations() + 1);
    Messages.JSON.writeValue(host.dataDir().resolve("state.json").toFile(), saved);
    host.memory().raw("deactivated");
  }

  private static int say(CommandCall call) {
    if (call.args().indexOf("crash") == 0) {
      throw new IllegalStateException("command crashed");
    }
    call.out().println(String.join("|", call.args()));
    call.err().print(call.workingDirectory());
    return call.args().size();
  }

  private static Text greet(Greet in, Call call) {
    return new Text(
        String.join(" ", Collections.nCopies(in.times(), in.greeting() + ", " + in.name() + "!")));
  }

  private static Data reverse(Data in, Call call) {
    byte[] reversed = new byte[in.data().length];
    for (int index = 0; index < reversed.length; index++) {
      reversed[index] = in.data()[reversed.length - 1 - index];
    }
    return new Data(reversed);
  }

  private static Void fail(Fail in, Call call) {
    throw new TenonException(Status.fromCodeValue(in.code()).getCode(), in.message())
        .withViolation("/code", "chosen")
        .withDetails(Map.of("chosen", true));
  }

  private static Void crash(Crash in, Call call) {
    throw new IllegalStateException(in.message());
  }

  private static Object count(Count in, Call call) {
    for (int step = 1; step <= in.to(); step++) {
      call.progress(step, in.to(), "step " + step);
    }
    return Map.of("counted", in.to());
  }

  private Void await(Wait in, Call call) throws InterruptedException {
    call.progress(0, "waiting");
    try {
      return untilCancelled();
    } finally {
      cancelled.add(in.key());
    }
  }

  private static Void untilCancelled() throws InterruptedException {
    new CountDownLatch(1).await();
    return null;
  }

  private static Empty block(Block in, Call call) throws InterruptedException {
    call.progress(0, "blocking");
    while (!Files.exists(in.path())) {
      Thread.sleep(10);
    }
    return new Empty();
  }

  private Object state(Void in, Call call) {
    return Map.of(
        "activations",
        saved.activations(),
        "deactivations",
        saved.deactivations(),
        "context_changes",
        contextChanges.get(),
        "cancelled",
        cancelled);
  }

  private static Object describe(Describe in, Call call) {
    Map<String, Object> context = new HashMap<>();
    context.put("core_id", call.coreId());
    context.put("plugin_name", call.pluginName());
    context.put("data_dir", call.dataDir().toString());
    context.put("active_stack_id", call.activeStackId());
    context.put("settings", call.settings());
    context.put("caller", call.caller());
    context.put("stack_id", call.stackId());
    context.put("thinking_mode", call.thinkingMode());
    context.put("timeout_ms", call.timeout().toMillis());
    context.put("traceparent", call.traceparent());
    context.put("config", call.config(in.key(), Object.class).orElse("unset"));
    context.put("secret", call.secret(in.key()));
    context.put("has_llm", call.hasService(ServiceKind.SERVICE_KIND_LLM));
    return context;
  }

  private Empty offer(Offer in, Call call) {
    List<Tool> tools = new ArrayList<>(tools());
    tools.add(
        Tool.of(
            in.name(), Void.class, Object.class, (none, later) -> Map.of("offered", in.name())));
    call.setTools(tools);
    return new Empty();
  }

  private static Object invoke(Invoke in, Call call) throws Exception {
    JsonNode args = in.args().filter(JsonNode::isObject).orElseGet(Messages.JSON::createObjectNode);
    return Collections.singletonMap("value", Members.invoke(call, in.member(), args));
  }
}
