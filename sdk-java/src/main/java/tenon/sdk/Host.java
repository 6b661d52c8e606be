package tenon.sdk;

import com.fasterxml.jackson.databind.JsonNode;
import io.grpc.Status;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import tenon.v1.PluginContext;
import tenon.v1.ServiceKind;

/** The broker as a plugin sees it. It stays current, so the one given at activation can be kept. */
public class Host extends Services {
  private final ActivePlugin plugin;

  Host(ActivePlugin plugin, String callId) {
    super(plugin.connection, callId, "");
    this.plugin = plugin;
  }

  /** Identifies the broker. */
  public final String coreId() {
    return plugin.context().getCoreId();
  }

  /** Gives the name that the broker launched the plugin under. */
  public final String pluginName() {
    return plugin.context().getPluginName();
  }

  /** Gives the active stack, if there is one. */
  public final Optional<String> activeStackId() {
    PluginContext context = plugin.context();
    return Rpc.optional(context.hasActiveStackId(), context.getActiveStackId());
  }

  /** Gives a folder that exists, belongs to this plugin and outlives it. */
  public final Path dataDir() {
    return Path.of(plugin.context().getDataDir());
  }

  /** Reads one key of the plugin's config, if it is set. */
  public final <T> Optional<T> config(String key, Class<T> type) {
    JsonNode value = config().get(key);
    return Optional.ofNullable(value)
        .map(
            json ->
                Json.read(
                    "The config's " + key, json.toString(), type, Status.Code.FAILED_PRECONDITION));
  }

  /** Gives the plugin's whole config. */
  public final JsonNode config() {
    return Json.read("The config", plugin.context().getConfigJson(), JsonNode.class);
  }

  /** Gives the broker's settings for all tools. */
  public final JsonNode settings() {
    return Json.read("The settings", plugin.context().getSettingsJson(), JsonNode.class);
  }

  /** Gives one of the plugin's secrets. Keep it in memory only. */
  public final Optional<String> secret(String key) {
    return Optional.ofNullable(plugin.context().getSecretsMap().get(key));
  }

  /** Says whether a service can be used. That of models cannot until one is configured. */
  public boolean hasService(ServiceKind kind) {
    return plugin.context().getServicesList().contains(kind);
  }

  /** Replaces all of the plugin's tools, during activation or at any time after. */
  public final void setTools(List<Tool> tools) {
    plugin.setTools(tools);
  }

  /**
   * Prepares a child process that does not inherit the plugin's token, which Java cannot take out
   * of its own environment.
   */
  public final ProcessBuilder processBuilder(String... command) {
    ProcessBuilder builder = new ProcessBuilder(command);
    builder.environment().remove("TENON_TOKEN");
    return builder;
  }
}
