package tenon.sdk;

import com.fasterxml.jackson.annotation.JsonProperty;
import java.net.URLEncoder;
import java.nio.charset.StandardCharsets;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * A tool's result of images and files. MCP clients show them, and {@code tenon call --save} writes
 * them out.
 *
 * @param blocks MCP content blocks
 */
public record Content(@JsonProperty("_content") List<Map<String, Object>> blocks) {
  /** Makes a result of one image, of a type such as "image/png". */
  public static Content image(byte[] data, String mimeType) {
    return new Content(
        List.of(Map.of("type", "image", "mimeType", mimeType, "data", base64(data))));
  }

  /** Makes a result of one named file. */
  public static Content file(byte[] data, String name, String mimeType) {
    String uri = "file:///" + URLEncoder.encode(name, StandardCharsets.UTF_8).replace("+", "%20");
    Map<String, Object> resource = Map.of("uri", uri, "mimeType", mimeType, "blob", base64(data));
    return new Content(List.of(Map.of("type", "resource", "resource", resource)));
  }

  /** Makes a result of these blocks and then the other's. */
  public Content and(Content other) {
    return new Content(Stream.concat(blocks.stream(), other.blocks.stream()).toList());
  }

  private static String base64(byte[] data) {
    return Base64.getEncoder().encodeToString(data);
  }
}
