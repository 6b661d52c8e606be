package probe;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.grpc.Status;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.Semaphore;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import tenon.sdk.CallOptions;
import tenon.sdk.Client;
import tenon.sdk.ConnectOptions;
import tenon.sdk.Default;
import tenon.sdk.Plugin;
import tenon.sdk.RawJson;
import tenon.sdk.Reason;
import tenon.sdk.TenonException;
import tenon.sdk.Tool;
import tenon.sdk.testing.TestBroker;
import tenon.v1.AdminServiceGrpc;
import tenon.v1.EmitEventRequest;
import tenon.v1.ReadEventsRequest;
import tenon.v1.RunPluginCommandRequest;

/**
 * What is particular to Java, and so not in the conformance suite. This class is also the plugin.
 */
@Timeout(60)
class ProbeTest {
  enum Shade {
    LIGHT,
    DARK
  }

  record Tree(long id, @Default("DARK") Shade shade, Optional<Instant> at, List<Tree> children) {}

  private static final Semaphore INTERRUPTS = new Semaphore(0);
  private static final CyclicBarrier MEETING = new CyclicBarrier(24);
  private static TestBroker broker;

  public static void main(String[] args) {
    new Plugin("probe", "1.0.0")
        .onActivate(host -> host.config("limit", int.class).orElseThrow())
        .tools(
            Tool.of("tree", Tree.class, Tree.class, (tree, call) -> tree),
            Tool.of(
                "nan",
                Void.class,
                Object.class,
                (in, call) -> Map.of("a/b", new double[] {1, Double.NaN})),
            Tool.of(
                "opaque",
                Void.class,
                Object.class,
                (in, call) -> Map.of("x", List.of(new Object()))),
            Tool.of("meet", Void.class, Integer.class, (in, call) -> MEETING.await()),
            Tool.of("half", Void.class, String.class, (in, call) -> "👩".substring(0, 1)),
            Tool.of(
                "missing", Void.class, Object.class, (in, call) -> Optional.empty().orElseThrow()),
            Tool.of(
                "wait",
                Void.class,
                Integer.class,
                (in, call) -> hang(() -> call.progress(0, "waiting"))),
            Tool.of(
                "interrupted",
                Void.class,
                Void.class,
                (in, call) -> {
                  INTERRUPTS.acquire();
                  return null;
                }))
        .command("serve", "Never end", call -> hang(() -> call.out().print("listening")))
        .command(
            "env",
            "Show a secret, and a child's token",
            call -> {
              call.out().print(call.secret("key").orElseThrow());
              return call.processBuilder("sh", "-c", "exit ${#TENON_TOKEN}").start().waitFor();
            })
        .serve();
  }

  private static int hang(Runnable announce) throws InterruptedException {
    try {
      announce.run();
      new CountDownLatch(1).await();
      return 0;
    } finally {
      INTERRUPTS.release();
    }
  }

  @BeforeAll
  static void start(@TempDir Path folder) throws IOException {
    var command =
        List.of(
            "java",
            "-XX:TieredStopAtLevel=1",
            "-cp",
            System.getProperty("java.class.path"),
            ProbeTest.class.getName());
    Files.writeString(
        folder.resolve("plugin.yaml"),
        new ObjectMapper().writeValueAsString(Map.of("name", "probe", "command", command)));
    broker = TestBroker.start(folder, Map.of("limit", 3), Map.of("key", "sésame"));
  }

  @AfterAll
  static void stop() {
    broker.close();
    assertFalse(Files.exists(broker.home()));
  }

  private static TenonException failureOf(String tool) {
    return assertThrows(
        TenonException.class, () -> broker.client().callTool(tool, null, JsonNode.class));
  }

  @Test
  void nestedRecordsKeepTheirValues() {
    var input =
        new RawJson(
            """
            {"id": 9007199254740993, "at": "2020-01-02T03:04:05Z", "children": [{"id": 2e0, "shade": "LIGHT", "children": []}]}\
            """);
    Tree child = new Tree(2, Shade.LIGHT, Optional.empty(), List.of());
    assertEquals(
        new Tree(
            9007199254740993L,
            Shade.DARK,
            Optional.of(Instant.parse("2020-01-02T03:04:05Z")),
            List.of(child)),
        broker.client().callTool("probe.tree", input, Tree.class));
  }

  @Test
  void whatJsonCannotHoldIsAnErrorWithItsPath() {
    assertEquals(
        "The result cannot be written as JSON at /a~1b/1: JSON has no NaN",
        failureOf("probe.nan").getMessage());
    assertEquals("/x/0", failureOf("probe.opaque").violations().get(0).getPath());
    var input = Map.of("id", List.of(Float.POSITIVE_INFINITY));
    var refused =
        assertThrows(
            TenonException.class, () -> broker.client().callTool("probe.tree", input, Tree.class));
    assertEquals(Status.Code.INVALID_ARGUMENT, refused.code());
    assertEquals("/id/0", refused.violations().get(0).getPath());
  }

  @Test
  void anEventIsEmittedAndRead() throws Exception {
    var events = broker.client().events();
    var stream =
        events.readEvents(
            ReadEventsRequest.newBuilder().addTypes("*/ping").setFollow(true).build());
    var batch = stream.read();
    var emitted = events.emitEvent(EmitEventRequest.newBuilder().setName("ping").build());
    while (batch.getEventsCount() == 0) {
      batch = stream.read();
    }
    stream.cancel("The test is over", null);
    assertEquals(emitted.getCursor(), batch.getEvents(0).getCursor());
  }

  @Test
  void halfOfASurrogatePairIsKept() {
    assertEquals(
        "👩".substring(0, 1),
        broker.client().callTool("probe.half", null, JsonNode.class).get("result").asText());
  }

  @Test
  void anExceptionGivesItsClassAndMessage() {
    assertEquals(
        "java.util.NoSuchElementException: No value present",
        failureOf("probe.missing").getMessage());
  }

  @Test
  void aCancelledCommandIsInterrupted() throws Exception {
    var request =
        RunPluginCommandRequest.newBuilder()
            .setPlugin("probe")
            .setCommand("serve")
            .setWorkingDirectory("/");
    var events =
        AdminServiceGrpc.newBlockingV2Stub(broker.client().channel())
            .runPluginCommand(request.build());
    assertEquals("listening", events.read().getOutput().getStdout().toStringUtf8());
    events.cancel("Ctrl-C", null);
    broker.client().callTool("probe.interrupted", null, Void.class);
  }

  @Test
  void cancellingAFutureInterruptsTheHandler() throws InterruptedException {
    CountDownLatch started = new CountDownLatch(1);
    var options = CallOptions.DEFAULT.withProgress(report -> started.countDown());
    var call = broker.client().callToolAsync("probe.wait", null, Void.class, options);
    started.await();
    assertTrue(call.cancel(true));
    broker.client().callTool("probe.interrupted", null, Void.class);
  }

  @Test
  void callsMadeTogetherEachGetTheirAnswer() {
    var trees =
        IntStream.range(0, 300)
            .mapToObj(id -> new Tree(id, Shade.DARK, Optional.empty(), List.of()))
            .toList();
    var calls =
        trees.stream()
            .map(
                tree ->
                    broker
                        .client()
                        .callToolAsync("probe.tree", tree, Tree.class, CallOptions.DEFAULT))
            .toList();
    assertEquals(trees, calls.stream().map(CompletableFuture::join).toList());
  }

  @Test
  void handlersThatBlockHoldUpNoOthersOfTheirBatch() {
    var calls =
        IntStream.range(0, MEETING.getParties()).mapToObj(each -> begin("probe.meet")).toList();
    calls.forEach(CompletableFuture::join);
  }

  @Test
  void anAnswerDoesNotWaitForTheHandlerAfterIt() {
    var quick = begin("probe.half");
    var blocked =
        IntStream.range(1, MEETING.getParties()).mapToObj(each -> begin("probe.meet")).toList();
    quick.join();
    begin("probe.meet").join();
    blocked.forEach(CompletableFuture::join);
  }

  private static CompletableFuture<Void> begin(String tool) {
    return broker.client().callToolAsync(tool, null, Void.class, CallOptions.DEFAULT);
  }

  @Test
  void aCommandHasSecretsAndItsChildrenNoToken() {
    assertEquals(new TestBroker.CommandResult("sésame", "", 0), broker.run("env"));
  }

  @Test
  void aBrokerThatIsNotThereRanNothing() {
    try (Client client =
        Client.connect(
            new ConnectOptions().address("unix://" + broker.home().resolve("none.sock")))) {
      for (Runnable request :
          List.<Runnable>of(
              () -> client.callTool("a.b", null, Void.class), () -> client.memory().raw("a"))) {
        TenonException failure = assertThrows(TenonException.class, request::run);
        assertEquals(Status.Code.UNAVAILABLE, failure.code());
        assertFalse(failure.mayHaveRun());
      }
    }
  }

  @Test
  void tlsFilesAreNotIgnored() {
    var options =
        new ConnectOptions()
            .address("unix://" + broker.home().resolve("none.sock"))
            .tlsCa(broker.home().resolve("ca.pem"));
    assertEquals(
        Reason.INVALID_TLS,
        assertThrows(TenonException.class, () -> Client.connect(options)).reason());
  }
}
