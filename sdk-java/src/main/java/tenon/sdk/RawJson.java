package tenon.sdk;

/**
 * JSON as text. As a whole input or output, it passes unchanged and has no schema.
 *
 * @param text the JSON
 */
public record RawJson(String text) {}
