import java.util.List;
import tenon.sdk.Plugin;
import tenon.sdk.Tool;

/** The echo tool as a Tenon plugin in Java. */
final class Echo {
  record Item(long id, List<String> tags, String text) {}

  record Binary(byte[] data) {}

  private Echo() {}

  public static void main(String[] args) {
    new Plugin("java", "1.0.0")
        .tools(
            Tool.of("echo", Item.class, Item.class, (input, call) -> input)
                .description("Give back the input"),
            Tool.of("binary", Binary.class, Binary.class, (input, call) -> input)
                .description("Give back the bytes"))
        .serve();
  }
}
