package probe;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import com.fasterxml.jackson.annotation.JsonSubTypes;
import com.fasterxml.jackson.annotation.JsonTypeInfo;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.google.protobuf.ByteString;
import io.grpc.Status;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import tenon.sdk.Plugin;
import tenon.sdk.RawJson;
import tenon.sdk.TenonException;
import tenon.sdk.Tool;
import tenon.sdk.testing.TestBroker;
import tenon.v1.BinaryValue;
import tenon.v1.CallToolRequest;
import tenon.v1.CallToolResponse;
import tenon.v1.Payload;
import tenon.v1.ToolServiceGrpc;

/** How binary values meet Java's types. This class is also the plugin. */
@Timeout(60)
class BinaryTest {
  record Mixed(Optional<byte[]> bytes, String text, String empty, Object any, JsonNode tree) {}

  record Nested(Map<String, List<byte[]>> lists) {}

  @JsonTypeInfo(use = JsonTypeInfo.Id.NAME, property = "kind")
  @JsonSubTypes(@JsonSubTypes.Type(value = Photo.class, name = "photo"))
  interface Media {}

  record Photo(byte[] data) implements Media {}

  record Size(int bytes) {}

  private static final byte[] ADA = "Ada".getBytes(UTF_8);
  private static TestBroker broker;

  public static void main(String[] args) {
    new Plugin("binary", "1.0.0")
        .tools(
            Tool.of("mixed", Mixed.class, Mixed.class, (in, call) -> in),
            Tool.of("nested", Nested.class, Nested.class, (in, call) -> in),
            Tool.of("raw", RawJson.class, RawJson.class, (in, call) -> in),
            Tool.of("zeros", Size.class, byte[].class, (in, call) -> new byte[in.bytes()]),
            Tool.of("media", Media.class, byte[].class, (in, call) -> ((Photo) in).data())
                .inputSchema("{\"type\":\"object\"}"))
        .serve();
  }

  @BeforeAll
  static void start(@TempDir Path folder) throws IOException {
    String classes = System.getProperty("java.class.path");
    var command =
        List.of("java", "-XX:TieredStopAtLevel=1", "-cp", classes, BinaryTest.class.getName());
    Files.writeString(
        folder.resolve("plugin.yaml"),
        new ObjectMapper().writeValueAsString(Map.of("name", "binary", "command", command)));
    broker = TestBroker.start(folder);
  }

  @AfterAll
  static void stop() {
    broker.close();
  }

  /** Calls a tool without the SDK's client, with the bytes of "Ada" at each path. */
  private static CallToolResponse send(String tool, String json, String... paths) {
    Payload.Builder input = Payload.newBuilder().setJson(json);
    for (String path : paths) {
      input.addBinaryValuesBuilder().setPath(path).setData(ByteString.copyFrom(ADA));
    }
    var request =
        CallToolRequest.newBuilder()
            .setTool("binary." + tool)
            .setInput(input)
            .setAcceptsBinary(true);
    return ToolServiceGrpc.newBlockingStub(broker.client().channel()).callTool(request.build());
  }

  private static List<String> pathsOf(CallToolResponse response) {
    return response.getOutput().getBinaryValuesList().stream().map(BinaryValue::getPath).toList();
  }

  private static <T> T call(String tool, Object input, Class<T> output) {
    return broker.client().callTool("binary." + tool, input, output);
  }

  @Test
  void onlyAByteArrayGetsBytes() {
    String json =
        "{'bytes':'','text':'','empty':'','any':['',''],'tree':{'':''}}".replace('\'', '"');
    var response = send("mixed", json, "/bytes", "/text", "/any/1", "/tree/");
    assertEquals(List.of("/bytes"), pathsOf(response));
    assertEquals(
        "{'bytes':'','text':'QWRh','empty':'','any':['','QWRh'],'tree':{'':'QWRh'}}",
        response.getOutput().getJson().replace('"', '\''));
  }

  @Test
  void rawJsonChangesOnlyByItsBase64() {
    String json =
        "{\"pad\":\"" + "é".repeat(50_000) + "\", \"n\": 1.0e400, \"a\": [ \"\", \"%s\" ]}";
    assertEquals(json.formatted("QWRh"), send("raw", json.formatted(""), "/a/1").getOutputJson());
  }

  @Test
  void aWrappedResultIsBytesToo() {
    assertEquals(List.of("/result"), pathsOf(send("zeros", "{\"bytes\":3}")));
  }

  @Test
  void anUntypedOutputIsBase64() {
    assertEquals(Map.of("result", "AAAA"), call("zeros", new Size(3), Map.class));
    assertEquals("AAAA", call("zeros", new Size(3), JsonNode.class).get("result").asText());
    assertEquals("{\"result\":\"AAAA\"}", call("zeros", new Size(3), RawJson.class).text());
  }

  @Test
  void valuesPastTheLimitAreBase64() {
    String texts = String.join(",", Collections.nCopies(10_001, "\"QWRh\""));
    var response = send("nested", "{\"lists\":{\"a\":[" + texts + "]}}");
    assertEquals(10_000, pathsOf(response).size());
    assertEquals("/lists/a/9999", pathsOf(response).get(9_999));
    assertSurvives("a", 10_001);
  }

  @Test
  void anyKeyMayLeadToBytes() {
    for (String key : List.of("", "0", "~1/é", "👩", "k".repeat(20_000))) {
      assertSurvives(key, 2_000);
    }
  }

  private static void assertSurvives(String key, int count) {
    var input = new Nested(Map.of(key, Collections.nCopies(count, ADA)));
    List<byte[]> output = call("nested", input, Nested.class).lists().get(key);
    assertEquals(count, output.size());
    output.forEach(each -> assertArrayEquals(ADA, each));
  }

  @Test
  void bytesUnderHalfOfASurrogatePairAreBase64() {
    var input = Map.of("👩".substring(0, 1), ADA);
    assertEquals("{\"\\ud83d\":\"QWRh\"}", call("raw", input, RawJson.class).text());
  }

  @Test
  void bytesMayComeBeforeTheirTypeId() {
    assertEquals(
        List.of("/result"), pathsOf(send("media", "{\"data\":\"\",\"kind\":\"photo\"}", "/data")));
    var input = new TreeMap<>(Map.of("data", ADA, "kind", "photo"));
    assertEquals(Map.of("result", "QWRh"), call("media", input, Map.class));
  }

  @Test
  void tooManyBytesFailOnlyTheirCall() {
    var failure =
        assertThrows(TenonException.class, () -> call("zeros", new Size(60 << 20), Void.class));
    assertEquals(Status.Code.RESOURCE_EXHAUSTED, failure.code());
    assertSurvives("a", 1);
  }
}
