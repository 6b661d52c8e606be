package tenon.sdk;

/**
 * A plugin's own view of how it is doing. An unhealthy plugin still gets calls.
 *
 * @param healthy whether all is well
 * @param message what to show in the status
 * @param details anything more, to be written as JSON, or null
 */
public record Health(boolean healthy, String message, Object details) {
  /** All is well. */
  public static final Health OK = new Health(true, "", null);
}
