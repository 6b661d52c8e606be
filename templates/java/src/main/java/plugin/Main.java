package plugin;

import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import tenon.sdk.Call;
import tenon.sdk.Plugin;
import tenon.sdk.Tool;

/** The __NAME__ plugin for Tenon. */
final class Main {
  record Person(@JsonPropertyDescription("Who to greet") String name) {}

  record Greeting(String greeting) {}

  static Greeting greet(Person person, Call call) {
    return new Greeting("Hello, " + person.name() + "!");
  }

  public static void main(String[] args) {
    Tool greet =
        Tool.of("greet", Person.class, Greeting.class, Main::greet)
            .description("Greet someone by name")
            .examples(new Person("Ada"))
            .readOnly();
    new Plugin("__NAME__", "0.1.0").tools(greet).serve();
  }
}
