package conformance;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.grpc.Status;
import io.grpc.StatusException;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import tenon.sdk.CallOptions;
import tenon.sdk.Client;
import tenon.sdk.RawJson;
import tenon.sdk.TenonException;
import tenon.v1.ToolServiceGrpc;
import tenon.v1.WatchToolsRequest;

/** The Java client's driver for the conformance suite. */
final class Driver {
  private final Client client;
  private final Map<Integer, Thread> open = new ConcurrentHashMap<>();

  private Driver(Client client) {
    this.client = client;
  }

  public static void main(String[] args) throws IOException {
    try (Client client = Client.connect();
        var lines = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8))) {
      lines.lines().map(Messages::parse).forEach(new Driver(client)::start);
    }
  }

  private void start(JsonNode request) {
    int id = request.get("id").asInt();
    Thread thread =
        new Thread(
            () -> {
              try {
                write(id, "value", run(id, request));
              } catch (StatusException | InterruptedException | RuntimeException thrown) {
                write(id, "error", describe(TenonException.from(thrown)));
              } finally {
                open.remove(id);
              }
            });
    thread.setDaemon(true);
    open.put(id, thread);
    thread.start();
  }

  private Object run(int id, JsonNode request) throws StatusException, InterruptedException {
    String op = request.get("op").asText();
    switch (op) {
      case "call" -> {
        return call(id, request);
      }
      case "invoke" -> {
        return Members.invoke(client, request.get("member").asText(), request.get("args"));
      }
      case "cancel" ->
          Optional.ofNullable(open.get(request.get("target").asInt())).ifPresent(Thread::interrupt);
      case "await_tool" -> awaitTool(request.get("tool").asText());
      default -> throw new TenonException(Status.Code.UNIMPLEMENTED, "Cannot do " + op);
    }
    return null;
  }

  private String call(int id, JsonNode request) {
    CallOptions options = CallOptions.DEFAULT.withTraceparent(request.path("traceparent").asText());
    if (request.has("timeout_ms")) {
      options = options.withTimeout(Duration.ofMillis(request.get("timeout_ms").asLong()));
    }
    if (request.has("thinking_mode")) {
      options = options.withThinkingMode(request.get("thinking_mode").asText());
    }
    if (request.path("progress").asBoolean()) {
      options = options.withProgress(report -> write(id, "progress", Messages.plain(report)));
    }
    RawJson input = new RawJson(request.get("input_json").asText());
    return client
        .onStack(request.path("stack_id").asText())
        .callTool(request.get("tool").asText(), input, RawJson.class, options)
        .text();
  }

  private void awaitTool(String id) throws StatusException, InterruptedException {
    var notices =
        ToolServiceGrpc.newBlockingV2Stub(client.channel())
            .watchTools(WatchToolsRequest.getDefaultInstance());
    do {
      notices.read();
    } while (client.listTools("").stream().noneMatch(tool -> tool.getId().equals(id)));
    notices.cancel("The tool is there", null);
  }

  private static Object describe(TenonException failure) {
    return Map.of(
        "code", failure.code().value(),
        "message", failure.getMessage(),
        "reason", failure.reason(),
        "may_have_run", failure.mayHaveRun(),
        "violations", Messages.plain(failure.violations()),
        "details_json", failure.details(RawJson.class).map(RawJson::text).orElse(""));
  }

  private static synchronized void write(int id, String key, Object value) {
    ObjectNode line = Messages.JSON.createObjectNode().put("id", id).putPOJO(key, value);
    System.out.writeBytes((line + "\n").getBytes(StandardCharsets.UTF_8));
    System.out.flush();
  }
}
