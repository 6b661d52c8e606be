package tenon.sdk.testing;

import com.fasterxml.jackson.databind.ObjectMapper;
import com.google.protobuf.ByteString;
import io.grpc.StatusRuntimeException;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.io.Writer;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import tenon.sdk.Client;
import tenon.sdk.ConnectOptions;
import tenon.sdk.TenonException;
import tenon.v1.AddPluginRequest;
import tenon.v1.AdminServiceGrpc;
import tenon.v1.CommandEvent;
import tenon.v1.ListPluginsRequest;
import tenon.v1.LoadPluginRequest;
import tenon.v1.PluginStatus;
import tenon.v1.ReadPluginLogRequest;
import tenon.v1.RunPluginCommandRequest;
import tenon.v1.SetPluginConfigRequest;
import tenon.v1.SetPluginSecretRequest;
import tenon.v1.UnloadPluginRequest;

/**
 * A real daemon in a temporary home, with one plugin built and added by link. It uses the command
 * in TENON_BIN, else the tenon on the PATH, and works with any test framework.
 */
public final class TestBroker implements AutoCloseable {
  /**
   * How a command ended.
   *
   * @param stdout its standard output
   * @param stderr its standard error
   * @param exitCode its exit code
   */
  public record CommandResult(String stdout, String stderr, int exitCode) {}

  /** A daemon that takes longer than this to stop is killed. */
  private static final long STOP_TIMEOUT_SECONDS = 30;

  private static final ObjectMapper JSON = new ObjectMapper().findAndRegisterModules();

  private final Path home;
  private final Thread atExit = new Thread(this::cleanUp);
  private Process daemon;
  private Client client;
  private String plugin;

  private TestBroker() throws IOException {
    home = Files.createTempDirectory("tenon-test-");
    Runtime.getRuntime().addShutdownHook(atExit);
  }

  /** Starts a daemon with the plugin in that folder. */
  public static TestBroker start(Path folder) throws IOException {
    return start(folder, Map.of(), Map.of());
  }

  /**
   * Starts a daemon with the plugin, which is activated again once it has this config and these
   * secrets.
   */
  public static TestBroker start(Path folder, Map<String, ?> config, Map<String, String> secrets)
      throws IOException {
    TestBroker broker = new TestBroker();
    try {
      boolean isConfigured = !config.isEmpty() || !secrets.isEmpty();
      broker.serve();
      broker.add(folder.toRealPath(), isConfigured);
      config.forEach(broker::setConfig);
      secrets.forEach(broker::setSecret);
      if (isConfigured) {
        broker.restart();
      }
      return broker;
    } catch (IOException | RuntimeException failure) {
      broker.close();
      throw failure;
    }
  }

  /** Gives the operator's client of the daemon. */
  public Client client() {
    return client;
  }

  /** Gives the daemon's temporary home folder. */
  public Path home() {
    return home;
  }

  /** Sets one key of the plugin's config to the value's JSON. */
  public void setConfig(String key, Object value) {
    String json = JSON.valueToTree(value).toString();
    call(
        () ->
            admin()
                .setPluginConfig(
                    SetPluginConfigRequest.newBuilder()
                        .setName(plugin)
                        .setKey(key)
                        .setValueJson(json)
                        .build()));
  }

  /** Sets one of the plugin's secrets. */
  public void setSecret(String key, String value) {
    call(
        () ->
            admin()
                .setPluginSecret(
                    SetPluginSecretRequest.newBuilder()
                        .setName(plugin)
                        .setKey(key)
                        .setValue(value)
                        .build()));
  }

  /** Stops the plugin and starts it again, with the same data. */
  public void restart() {
    call(() -> admin().unloadPlugin(UnloadPluginRequest.newBuilder().setName(plugin).build()));
    drain(admin().loadPlugin(LoadPluginRequest.newBuilder().setName(plugin).build()));
  }

  /** Runs one of the plugin's own commands in the current folder. */
  public CommandResult run(String command, String... args) {
    var request =
        RunPluginCommandRequest.newBuilder()
            .setPlugin(plugin)
            .setCommand(command)
            .addAllArgs(List.of(args))
            .setWorkingDirectory(Path.of("").toAbsolutePath().toString());
    ByteString stdout = ByteString.EMPTY;
    ByteString stderr = ByteString.EMPTY;
    int exitCode = 0;
    for (CommandEvent event : drain(admin().runPluginCommand(request.build()))) {
      stdout = stdout.concat(event.getOutput().getStdout());
      stderr = stderr.concat(event.getOutput().getStderr());
      exitCode = event.getExitCode();
    }
    return new CommandResult(stdout.toStringUtf8(), stderr.toStringUtf8(), exitCode);
  }

  /** Gives the last 100 lines of the plugin's log. */
  public String log() {
    return drain(admin().readPluginLog(ReadPluginLogRequest.newBuilder().setName(plugin).build()))
        .stream()
        .flatMap(page -> page.getLinesList().stream())
        .collect(Collectors.joining("\n"));
  }

  /** Stops the daemon and deletes its home. */
  @Override
  public void close() {
    if (Runtime.getRuntime().removeShutdownHook(atExit)) {
      cleanUp();
    }
  }

  private void cleanUp() {
    if (client != null) {
      client.close();
    }
    if (daemon != null) {
      // Process.destroy would also close the pipe that the daemon logs to.
      daemon.toHandle().destroy();
      daemon
          .onExit()
          .completeOnTimeout(daemon, STOP_TIMEOUT_SECONDS, TimeUnit.SECONDS)
          .join()
          .destroyForcibly();
    }
    try (Stream<Path> paths = Files.walk(home)) {
      for (Path path : paths.sorted(Comparator.reverseOrder()).toList()) {
        Files.delete(path);
      }
    } catch (IOException fault) {
      throw new UncheckedIOException(fault);
    }
  }

  /** Returns once the daemon is ready. */
  private void serve() throws IOException {
    try {
      daemon = tenon("serve").start();
    } catch (IOException fault) {
      throw new IOException(
          "Cannot run tenon. Put it on the PATH, or name it in TENON_BIN.", fault);
    }
    BufferedReader log = daemon.inputReader(StandardCharsets.UTF_8);
    StringBuilder seen = new StringBuilder();
    for (String line = log.readLine();
        line == null || !line.contains("\"msg\":\"ready\"");
        line = log.readLine()) {
      if (line == null) {
        throw new IOException("The daemon ended before it was ready:\n" + seen);
      }
      seen.append(line).append('\n');
    }
    Thread discarding = new Thread(new FutureTask<>(() -> log.transferTo(Writer.nullWriter())));
    discarding.setDaemon(true);
    discarding.start();
    try (var address = tenon("address").redirectErrorStream(false).start().getInputStream()) {
      String target = new String(address.readAllBytes(), StandardCharsets.UTF_8).strip();
      client = Client.connect(new ConnectOptions().address(target).token(""));
    }
  }

  private void add(Path folder, boolean isConfigured) throws IOException {
    TenonException failure = null;
    try {
      drain(
          admin()
              .addPlugin(
                  AddPluginRequest.newBuilder().setPath(folder.toString()).setLink(true).build()));
    } catch (TenonException thrown) {
      failure = thrown;
    }
    for (PluginStatus status :
        call(() -> admin().listPlugins(ListPluginsRequest.getDefaultInstance())).getPluginsList()) {
      if (Files.isSameFile(Path.of(status.getPath()), folder)) {
        plugin = status.getName();
      }
    }
    // A plugin that failed only to activate is installed, and may just lack its config.
    if (failure != null && (plugin == null || !isConfigured)) {
      throw failure;
    }
  }

  /** Leaves out the variables that could point the command at the user's own daemon or database. */
  private ProcessBuilder tenon(String command) {
    ProcessBuilder builder =
        new ProcessBuilder(System.getenv().getOrDefault("TENON_BIN", "tenon"), command);
    builder
        .environment()
        .keySet()
        .removeIf(name -> name.startsWith("TENON_") && !name.equals("TENON_CACHE"));
    builder.environment().put("TENON_HOME", home.toString());
    return builder.redirectErrorStream(true);
  }

  private AdminServiceGrpc.AdminServiceBlockingStub admin() {
    return AdminServiceGrpc.newBlockingStub(client.channel());
  }

  private static <T> List<T> drain(Iterator<T> stream) {
    return call(
        () -> {
          List<T> events = new ArrayList<>();
          stream.forEachRemaining(events::add);
          return events;
        });
  }

  private static <T> T call(Supplier<T> request) {
    try {
      return request.get();
    } catch (StatusRuntimeException failure) {
      throw TenonException.from(failure);
    }
  }
}
