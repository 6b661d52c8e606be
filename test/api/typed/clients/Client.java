import com.google.protobuf.Struct;
import com.google.protobuf.Value;
import io.grpc.Grpc;
import io.grpc.InsecureChannelCredentials;
import io.grpc.Metadata;
import io.grpc.StatusRuntimeException;
import io.grpc.stub.MetadataUtils;
import tenon.tools.ChecksumGrpc;
import tenon.tools.Checksum_Sha256Request;
import tenon.tools.EverythingGrpc;
import tenon.tools.Everything_GetSum_kebabRequest;
import tenon.tools.ShelfGrpc;
import tenon.tools.Shelf_AddRequest;
import tenon.tools.Shelf_FinishRequest;
import tenon.tools.SourcesGrpc;
import tenon.tools.Sources_ClaimRequest;
import tenon.tools.Sources_SettleRequest;
import tenon.tools.TemplateGrpc;
import tenon.tools.Template_RenderRequest;

/** Calls tools through the code that protoc made from their proto, and prints what they gave. */
final class Client {
  private Client() {}

  public static void main(String[] args) {
    var metadata = new Metadata();
    metadata.put(
        Metadata.Key.of("authorization", Metadata.ASCII_STRING_MARSHALLER),
        "Bearer " + System.getenv("TENON_TOKEN"));
    var channel =
        Grpc.newChannelBuilder(System.getenv("TENON_ADDRESS"), InsecureChannelCredentials.create())
            .intercept(MetadataUtils.newAttachHeadersInterceptor(metadata))
            .build();

    var shelf = ShelfGrpc.newBlockingStub(channel);
    var finished = Shelf_FinishRequest.newBuilder().setTitle("Java").setRating(4).build();
    var book = shelf.finish(finished).getBook();
    System.out.println(book.getTitle() + " " + book.getRating() + " " + book.hasAuthor());

    var sources = SourcesGrpc.newBlockingStub(channel);
    var claim =
        Sources_ClaimRequest.newBuilder().setSource("java.example").setStatement("It rains");
    var settle = Sources_SettleRequest.newBuilder().setHeld(false);
    var record = sources.settle(settle.setClaim(sources.claim(claim.build()).getClaim()).build());
    System.out.println(record.getDomain() + " " + record.getFailed());

    var file = Checksum_Sha256Request.newBuilder().setPath(args[0]).build();
    System.out.println(ChecksumGrpc.newBlockingStub(channel).sha256(file).getBytes());

    var name = Value.newBuilder().setStringValue("world").build();
    var template =
        Template_RenderRequest.newBuilder()
            .setTemplate("Hello, {{ name }}")
            .setValues(Struct.newBuilder().putFields("name", name));
    System.out.println(TemplateGrpc.newBlockingStub(channel).render(template.build()).getText());

    var addends = Everything_GetSum_kebabRequest.newBuilder().setA(0).setB(2.5).build();
    var sum = EverythingGrpc.newBlockingStub(channel).getSumKebab(addends);
    System.out.println(sum.getFieldsOrThrow("text").getStringValue());

    try {
      shelf.add(Shelf_AddRequest.getDefaultInstance());
    } catch (StatusRuntimeException error) {
      System.out.println(error.getStatus().getDescription());
    }
    channel.shutdownNow();
  }
}
