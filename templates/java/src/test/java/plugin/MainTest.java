package plugin;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.io.IOException;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import plugin.Main.Greeting;
import plugin.Main.Person;
import tenon.sdk.testing.TestBroker;

class MainTest {
  @Test
  void greets() throws IOException {
    try (TestBroker broker = TestBroker.start(Path.of("."))) {
      var output = broker.client().callTool("__NAME__.greet", new Person("Ada"), Greeting.class);
      assertEquals("Hello, Ada!", output.greeting());
    }
  }
}
