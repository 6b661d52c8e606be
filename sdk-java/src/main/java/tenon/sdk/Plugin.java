package tenon.sdk;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import tenon.v1.Hello;
import tenon.v1.Registration;

/**
 * What a program offers to the broker. Describe it, then call {@link #serve}.
 *
 * <p>Each request runs in a thread of its own, and an exception there fails only that request.
 * Standard output and standard error are the plugin's log.
 */
public final class Plugin {
  /** A step in the plugin's life. */
  @FunctionalInterface
  public interface Hook {
    /** Runs the step. */
    void run(Host host) throws Exception;
  }

  /** Answers the broker's health checks. */
  @FunctionalInterface
  public interface HealthCheck {
    /** Says how the plugin is doing. An exception counts as unhealthy. */
    Health check(Host host) throws Exception;
  }

  /**
   * Adds the plugin's part to the status or to working memory.
   *
   * @param <H> what it may ask of the broker
   */
  @FunctionalInterface
  public interface Contributor<H extends Host> {
    /** Gives the part, to be written as JSON. It may read the broker's own. */
    Object contribute(JsonNode brokers, H host) throws Exception;
  }

  /** A subcommand that the plugin adds to the tenon command. */
  @FunctionalInterface
  public interface Command {
    /** Gives the exit code, from 0 to 255. */
    int run(CommandCall call) throws Exception;
  }

  private static final int PROTOCOL_VERSION = 1;

  final Hello.Builder hello =
      Hello.newBuilder()
          .setProtocolVersion(PROTOCOL_VERSION)
          .setMaxReceiveBytes(Integer.MAX_VALUE)
          .setAcceptsBinary(true);
  final Registration.Builder registration = Registration.newBuilder();
  final List<Tool> tools = new ArrayList<>();
  final Map<String, Command> commands = new HashMap<>();
  Hook onActivate = host -> {};
  Hook onDeactivate = host -> {};
  Hook onContextChange = host -> {};
  HealthCheck health = host -> Health.OK;
  Contributor<Host> onStatus;
  Contributor<Call> onLoad;

  /** Starts to describe a plugin, whose version is a semantic one. */
  public Plugin(String name, String version) {
    hello.setName(name).setVersion(version);
  }

  /** Says what the plugin is for. */
  public Plugin description(String description) {
    hello.setDescription(description);
    return this;
  }

  /** Adds free labels, which the status shows. */
  public Plugin capabilities(String... capabilities) {
    hello.addAllCapabilities(List.of(capabilities));
    return this;
  }

  /** Sets how many calls the plugin takes at once, in place of the broker's default. */
  public Plugin maxConcurrency(int calls) {
    if (calls < 1) {
      throw new IllegalArgumentException("maxConcurrency must be at least 1, not " + calls);
    }
    registration.setMaxConcurrency(calls);
    return this;
  }

  /** Adds tools. One that cannot be described to the broker is left out, and the log says why. */
  public Plugin tools(Tool... added) {
    tools.addAll(List.of(added));
    return this;
  }

  /** Adds a subcommand to the tenon command. */
  public Plugin command(String name, String summary, Command command) {
    if (commands.putIfAbsent(name, command) != null) {
      throw new IllegalArgumentException("The plugin has a command " + name + " already");
    }
    registration.addCommandsBuilder().setName(name).setSummary(summary);
    return this;
  }

  /** Runs first, and an exception fails the start. Keep the host for background work. */
  public Plugin onActivate(Hook hook) {
    onActivate = hook;
    return this;
  }

  /**
   * Runs last and once, if activation succeeded. After SIGTERM or the broker's death, it has 5 s.
   */
  public Plugin onDeactivate(Hook hook) {
    onDeactivate = hook;
    return this;
  }

  /** Runs after the active stack, the config or a secret has changed, one at a time. */
  public Plugin onContextChange(Hook hook) {
    onContextChange = hook;
    return this;
  }

  /** Answers each health check. */
  public Plugin health(HealthCheck check) {
    health = check;
    return this;
  }

  /** Gives the plugin's part of the status. */
  public Plugin onStatus(Contributor<Host> hook) {
    onStatus = hook;
    return this;
  }

  /** Gives the plugin's part of working memory. */
  public Plugin onLoad(Contributor<Call> hook) {
    onLoad = hook;
    return this;
  }

  /** Answers the broker until the plugin is stopped, then ends the process. */
  public void serve() {
    // The broker reads the log as UTF-8, whatever the locale.
    System.setOut(
        new PrintStream(new FileOutputStream(FileDescriptor.out), true, StandardCharsets.UTF_8));
    System.setErr(
        new PrintStream(new FileOutputStream(FileDescriptor.err), true, StandardCharsets.UTF_8));
    if (ConnectOptions.variable("TENON_ADDRESS").isEmpty()
        || ConnectOptions.variable("TENON_TOKEN").isEmpty()) {
      System.err.println(
          "TENON_ADDRESS and TENON_TOKEN are not set. The broker launches a plugin: try `tenon"
              + " plugin add PATH`");
      System.exit(1);
    }
    // Netty would look for a network card to name its channels by, and warn where there is none.
    System.getProperties()
        .putIfAbsent("io.grpc.netty.shaded.io.netty.machineId", "02:00:00:00:00:01");
    Session session = new Session(this, new Connection(new ConnectOptions()));
    Runtime.getRuntime().addShutdownHook(new Thread(session::stop, "tenon-stop"));
    boolean endedWell = session.attach();
    boolean stoppedWell = session.stop();
    System.exit(endedWell && stoppedWell ? 0 : 1);
  }
}
