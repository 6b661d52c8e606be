package tenon.sdk;

import com.fasterxml.jackson.databind.JsonNode;
import com.google.protobuf.ByteString;
import io.grpc.Context;
import io.grpc.Status;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import tenon.v1.BinaryValue;
import tenon.v1.BrokerMessage;
import tenon.v1.Execute;
import tenon.v1.Payload;
import tenon.v1.PluginContext;
import tenon.v1.PluginHealth;
import tenon.v1.PluginMessage;
import tenon.v1.Registration;
import tenon.v1.RunCommand;

/** A plugin from Activate on. It runs the author's code for each request. */
final class ActivePlugin {
  private static final int MAX_EXIT_CODE = 255;

  final Connection connection;
  private final Plugin plugin;
  private final BatchStream<PluginMessage> stream;
  private final Host host;
  private volatile PluginContext context;
  private volatile Map<String, Tool.Prepared> tools = Map.of();

  /** Whether the broker has the tools, and takes changes to them. It is guarded by this object. */
  private boolean registered;

  /** Completes once activation has ended, however it did. */
  private final CompletableFuture<Void> activated = new CompletableFuture<>();

  /** Each hook after activation holds this while it runs. */
  private final Object lifecycle = new Object();

  private volatile boolean running;

  ActivePlugin(
      Plugin plugin,
      Connection connection,
      BatchStream<PluginMessage> stream,
      PluginContext first) {
    this.plugin = plugin;
    this.connection = connection;
    this.stream = stream;
    context = first;
    host = new Host(this, "");
  }

  /**
   * Writes to the plugin's log in one piece. A failure that was chosen, with no cause, needs no
   * stack.
   */
  static void log(String subject, Throwable thrown) {
    StringWriter text = new StringWriter().append(subject).append(": ");
    if (thrown instanceof TenonException && thrown.getCause() == null) {
      text.append(thrown.getMessage()).append('\n');
    } else {
      thrown.printStackTrace(new PrintWriter(text));
    }
    System.err.print(text);
  }

  PluginContext context() {
    return context;
  }

  PluginMessage.Builder handle(Request request, BrokerMessage message) throws Exception {
    if (message.hasActivate()) {
      return activate(request);
    } else if (message.hasExecute()) {
      return execute(request, message.getExecute());
    } else if (message.hasRunCommand()) {
      return runCommand(request, message.getRunCommand());
    } else if (message.hasHealthCheck()) {
      return PluginMessage.newBuilder().setHealth(checkHealth());
    } else if (message.hasDeactivate()) {
      deactivate();
      return PluginMessage.newBuilder().setResultJson("{}");
    } else if (message.hasOnStatus() && plugin.onStatus != null) {
      JsonNode status =
          Json.read("The status", message.getOnStatus().getStatusJson(), JsonNode.class);
      return part(plugin.onStatus.contribute(status, host));
    } else if (message.hasOnLoad() && plugin.onLoad != null) {
      JsonNode load =
          Json.read("Working memory", message.getOnLoad().getLoadJson(), JsonNode.class);
      return part(
          plugin.onLoad.contribute(
              load, new Call(this, request, message.getOnLoad().getContext(), false)));
    }
    TenonException unknown =
        new TenonException(Status.Code.UNIMPLEMENTED, "The plugin does not implement this request");
    return PluginMessage.newBuilder().setFailure(TenonException.toFailure(unknown));
  }

  /** Runs the hook once, however often it is asked for, and only after a successful activation. */
  void deactivate() throws Exception {
    activated.get();
    synchronized (this) {
      registered = false;
    }
    synchronized (lifecycle) {
      if (running) {
        running = false;
        plugin.onDeactivate.run(host);
      }
    }
  }

  /** Takes effect at once, for the requests that follow it. */
  void changeContext(PluginContext next) {
    context = next;
    activated.thenRunAsync(
        () -> {
          synchronized (lifecycle) {
            try {
              if (running) {
                plugin.onContextChange.run(host);
              }
            } catch (Throwable thrown) {
              log("context_changed", thrown);
            }
          }
        },
        Threads.POOL);
  }

  void setTools(List<Tool> offered) {
    Map<String, Tool.Prepared> byId = new LinkedHashMap<>();
    for (Tool tool : offered) {
      String id = tool.id(context.getPluginName());
      try {
        if (byId.putIfAbsent(id, tool.prepare()) != null) {
          System.err.println("The tool " + id + " is left out: another tool has the same id");
        }
      } catch (RuntimeException fault) {
        log("The tool " + id + " is left out", fault);
      }
    }
    synchronized (this) {
      tools = byId;
      if (registered) {
        stream.push(registration().build());
      }
    }
  }

  /**
   * Answers the request itself, so that no change of tools can slip between the list and its
   * sending.
   */
  private PluginMessage.Builder activate(Request request) throws Exception {
    try {
      setTools(plugin.tools);
      // Streams that the hook opens for background work must outlive this request.
      Context.ROOT.call(
          () -> {
            plugin.onActivate.run(host);
            return null;
          });
      running = true;
      synchronized (this) {
        PluginMessage.Builder answer = registration();
        request.answer(answer);
        registered = true;
        return answer;
      }
    } finally {
      activated.complete(null);
    }
  }

  private PluginMessage.Builder registration() {
    Registration.Builder registration = plugin.registration.clone();
    tools.values().forEach(tool -> registration.addTools(tool.definition()));
    return PluginMessage.newBuilder().setRegistration(registration);
  }

  private PluginMessage.Builder execute(Request request, Execute execute) throws Exception {
    String id = Tool.id(execute.getNamespace(), execute.getName(), context.getPluginName());
    Tool.Prepared tool = tools.get(id);
    if (tool == null) {
      throw new TenonException(Status.Code.NOT_FOUND, "The plugin no longer has the tool " + id);
    }
    Call call =
        new Call(this, request, execute.getContext(), tool.definition().getReadsWorkflowState());
    Payload input = execute.hasInput() ? execute.getInput() : Json.textOnly(execute.getInputJson());
    Object output = tool.handler().run(input, call);
    return result(Json.writeResult(output, tool.wrapsResult(), execute.getAcceptsBinary()));
  }

  private PluginMessage.Builder runCommand(Request request, RunCommand run) throws Exception {
    Plugin.Command command = plugin.commands.get(run.getName());
    if (command == null) {
      throw new TenonException(Status.Code.NOT_FOUND, "The plugin has no command " + run.getName());
    }
    int code = command.run(new CommandCall(this, request, run));
    if (code < 0 || code > MAX_EXIT_CODE) {
      throw new TenonException(
          Status.Code.INTERNAL, "The command returned " + code + "; an exit code is from 0 to 255");
    }
    return PluginMessage.newBuilder().setExitCode(code);
  }

  private PluginHealth.Builder checkHealth() {
    try {
      Health health = plugin.health.check(host);
      PluginHealth.Builder answer =
          PluginHealth.newBuilder()
              .setHealthy(health.healthy())
              .setMessage(TenonException.shorten(Objects.toString(health.message(), "")));
      return health.details() == null
          ? answer
          : answer.setDetailsJsonBytes(
              sendable(Json.writeResult(health.details(), false, false).getJson()));
    } catch (Throwable thrown) {
      log("health_check", thrown);
      return PluginHealth.newBuilder().setMessage(TenonException.toFailure(thrown).getMessage());
    }
  }

  private PluginMessage.Builder part(Object value) throws IOException {
    return result(Json.writeResult(value == null ? Map.of() : value, false, false));
  }

  private PluginMessage.Builder result(Payload result) throws IOException {
    if (result.getBinaryValuesCount() > 0) {
      // Limits count a binary value as its base64.
      long size = result.getJsonBytes().size();
      for (BinaryValue value : result.getBinaryValuesList()) {
        size += (value.getData().size() + 2L) / 3 * 4;
      }
      requireSendable(size);
      // Its paths can make a Payload too large where the plain text is not.
      if (result.getSerializedSize() <= 2 * payloadLimit()) {
        return PluginMessage.newBuilder().setResult(result);
      }
    }
    return PluginMessage.newBuilder().setResultJsonBytes(sendable(PayloadParser.inline(result)));
  }

  private ByteString sendable(String json) {
    ByteString bytes = ByteString.copyFromUtf8(json);
    requireSendable(bytes.size());
    return bytes;
  }

  /**
   * Refuses what would end the stream. The broker enforces the limit itself, up to twice its size.
   */
  private void requireSendable(long size) {
    if (size > 2 * payloadLimit()) {
      throw new TenonException(
          Status.Code.RESOURCE_EXHAUSTED,
          "The output has " + size + " bytes; limits.max_payload_bytes allows " + payloadLimit());
    }
  }

  private long payloadLimit() {
    return Integer.toUnsignedLong(context.getMaxPayloadBytes());
  }
}
