package conformance;

import static conformance.Messages.fill;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.google.protobuf.ByteString;
import com.google.protobuf.Message;
import io.grpc.Status;
import io.grpc.StatusException;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import tenon.sdk.Memories;
import tenon.sdk.Services;
import tenon.sdk.TenonException;
import tenon.v1.CancelOperationRequest;
import tenon.v1.ChatRequest;
import tenon.v1.CountEdgesRequest;
import tenon.v1.CountNodesRequest;
import tenon.v1.CountTemplatesRequest;
import tenon.v1.CreateEdgeRequest;
import tenon.v1.CreateNodeRequest;
import tenon.v1.CreateTemplateRequest;
import tenon.v1.DeleteDocumentRequest;
import tenon.v1.DeleteGraphItemRequest;
import tenon.v1.DeleteTemplateRequest;
import tenon.v1.EmbedRequest;
import tenon.v1.FindShortestPathRequest;
import tenon.v1.ForgetMemoriesRequest;
import tenon.v1.GetDocumentRequest;
import tenon.v1.GetGoalsRequest;
import tenon.v1.GetGraphItemsRequest;
import tenon.v1.GetNeighboursRequest;
import tenon.v1.GetOperationRequest;
import tenon.v1.GetRelationshipsRequest;
import tenon.v1.ImportDocumentRequest;
import tenon.v1.ImportServiceGrpc;
import tenon.v1.ListDocumentsRequest;
import tenon.v1.ListEdgesRequest;
import tenon.v1.ListMemoriesRequest;
import tenon.v1.ListNodesRequest;
import tenon.v1.ListOperationsRequest;
import tenon.v1.ListTemplatesRequest;
import tenon.v1.LoadMemoryRequest;
import tenon.v1.MemoryRecord;
import tenon.v1.QueueChatRequest;
import tenon.v1.QueueOperationRequest;
import tenon.v1.SearchMemoriesRequest;
import tenon.v1.SearchRequest;
import tenon.v1.UpdateEdgeRequest;
import tenon.v1.UpdateNodeRequest;
import tenon.v1.UpdateTemplateRequest;
import tenon.v1.WaitChatRequest;
import tenon.v1.WaitOperationRequest;
import tenon.v1.WatchOperationRequest;

/** Calls the SDK by a member's name, for the plugin and the driver alike. */
final class Members {
  record Part(byte[] data) {}

  record Parts(List<Part> parts) {}

  private static final int UPLOAD_CHUNK_BYTES = 512 * 1024;

  private Members() {}

  /** Gives the member's value, ready to be written as JSON. */
  static Object invoke(Services all, String member, JsonNode args)
      throws StatusException, InterruptedException {
    Services services = all.onStack(args.path("stack_id").asText());
    String name = member.substring(member.indexOf('.') + 1);
    return Messages.plain(
        switch (member.substring(0, member.indexOf('.') + 1)) {
          case "graph." -> graph(services, name, args);
          case "llm." -> llm(services, name, args);
          case "search." -> search(services, name, args);
          case "imports." -> imports(services, name, args);
          case "operations." -> operations(services, name, args);
          default -> builtIn(services, member, args);
        });
  }

  private static Object builtIn(Services services, String member, JsonNode args) {
    Memories memory = services.memory();
    String id = args.path("id").asText();
    String entity = args.path("entity").asText();
    String domain = args.path("domain").asText();
    return switch (member) {
      case "episode", "belief", "value", "goal", "note", "relationship", "raw" ->
          memory.write(
              fill(
                  MemoryRecord.getDefaultInstance(),
                  args.<ObjectNode>deepCopy().set(member, args)));
      case "search" -> memory.search(fill(SearchMemoriesRequest.getDefaultInstance(), args));
      case "get_memory" -> memory.get(id);
      case "list_memories" -> memory.list(fill(ListMemoriesRequest.getDefaultInstance(), args));
      case "get_goals" -> memory.goals(fill(GetGoalsRequest.getDefaultInstance(), args));
      case "get_relationships" ->
          memory.relationships(fill(GetRelationshipsRequest.getDefaultInstance(), args));
      case "set_goal_status" -> memory.setGoalStatus(id, args.path("status").asText());
      case "forget" ->
          memory.forget(fill(ForgetMemoriesRequest.getDefaultInstance(), args).getIdsList());
      case "forget_source" -> memory.forgetSource(args.path("source").asText());
      case "load" -> memory.load(fill(LoadMemoryRequest.getDefaultInstance(), args));
      case "trust_set" ->
          services
              .trust()
              .set(entity, domain, args.path("score").asDouble(), args.path("evidence").asText());
      case "trust_get" -> services.trust().get(entity, domain);
      case "trust_history" -> services.trust().history(entity, domain);
      case "tools.call" ->
          services.callTool(args.path("tool").asText(), args.get("input"), JsonNode.class);
      case "tools.call_binary" -> callBinary(services, args);
      case "tools.list" ->
          services.listTools(args.path("category").asText()).stream().map(tool -> tool.getId());
      case "workflows.run" ->
          services.runWorkflow(args.path("name").asText(), args.get("input"), JsonNode.class);
      default -> throw unknown(member);
    };
  }

  private static List<String> callBinary(Services services, JsonNode args) {
    List<Part> parts = new ArrayList<>();
    args.path("texts")
        .forEach(text -> parts.add(new Part(text.asText().getBytes(StandardCharsets.UTF_8))));
    Parts output = services.callTool(args.path("tool").asText(), new Parts(parts), Parts.class);
    return output.parts().stream()
        .map(part -> new String(part.data(), StandardCharsets.UTF_8))
        .toList();
  }

  private static Object graph(Services services, String member, JsonNode args) {
    var graph = services.graph();
    var one = GetGraphItemsRequest.newBuilder().addIds(args.path("id").asText()).build();
    return switch (member) {
      case "create_node" -> graph.createNode(fill(CreateNodeRequest.getDefaultInstance(), args));
      case "get_node" -> graph.getNodes(one).getNodesList().stream().findFirst();
      case "get_nodes" ->
          graph.getNodes(fill(GetGraphItemsRequest.getDefaultInstance(), args)).getNodesList();
      case "update_node" -> graph.updateNode(fill(UpdateNodeRequest.getDefaultInstance(), args));
      case "delete_node" ->
          nothing(graph.deleteNode(fill(DeleteGraphItemRequest.getDefaultInstance(), args)));
      case "list_nodes" -> pages(ListNodesRequest.getDefaultInstance(), args, graph::listNodes);
      case "count_nodes" ->
          graph.countNodes(fill(CountNodesRequest.getDefaultInstance(), args)).getCount();
      case "create_edge" -> graph.createEdge(fill(CreateEdgeRequest.getDefaultInstance(), args));
      case "get_edge" -> graph.getEdges(one).getEdgesList().stream().findFirst();
      case "get_edges" ->
          graph.getEdges(fill(GetGraphItemsRequest.getDefaultInstance(), args)).getEdgesList();
      case "update_edge" -> graph.updateEdge(fill(UpdateEdgeRequest.getDefaultInstance(), args));
      case "delete_edge" ->
          nothing(graph.deleteEdge(fill(DeleteGraphItemRequest.getDefaultInstance(), args)));
      case "list_edges" -> pages(ListEdgesRequest.getDefaultInstance(), args, graph::listEdges);
      case "count_edges" ->
          graph.countEdges(fill(CountEdgesRequest.getDefaultInstance(), args)).getCount();
      case "create_template" ->
          graph.createTemplate(fill(CreateTemplateRequest.getDefaultInstance(), args));
      case "get_template" -> graph.getTemplates(one).getTemplatesList().stream().findFirst();
      case "get_templates" ->
          graph
              .getTemplates(fill(GetGraphItemsRequest.getDefaultInstance(), args))
              .getTemplatesList();
      case "update_template" ->
          graph.updateTemplate(fill(UpdateTemplateRequest.getDefaultInstance(), args));
      case "delete_template" ->
          nothing(graph.deleteTemplate(fill(DeleteTemplateRequest.getDefaultInstance(), args)));
      case "list_templates" ->
          pages(ListTemplatesRequest.getDefaultInstance(), args, graph::listTemplates);
      case "count_templates" ->
          graph.countTemplates(fill(CountTemplatesRequest.getDefaultInstance(), args)).getCount();
      case "neighbours" ->
          graph.getNeighbours(fill(GetNeighboursRequest.getDefaultInstance(), args));
      case "shortest_path" ->
          graph.findShortestPath(fill(FindShortestPathRequest.getDefaultInstance(), args));
      default -> throw unknown(member);
    };
  }

  private static Object llm(Services services, String member, JsonNode args) {
    var llm = services.llm();
    ChatRequest chat = fill(ChatRequest.getDefaultInstance(), args);
    return switch (member) {
      case "chat" -> llm.chat(chat);
      case "json" -> Messages.parse(llm.chat(chat).getContent());
      case "embed" -> {
        var embedded = llm.embed(fill(EmbedRequest.getDefaultInstance(), args));
        var vectors = embedded.getEmbeddingsList().stream().map(each -> each.getValuesList());
        yield Map.of("vectors", vectors.toList(), "model", embedded.getModel());
      }
      case "queue_operation" ->
          llm.queueChat(fill(QueueChatRequest.newBuilder().setChat(chat).build(), args))
              .getOperationId();
      case "wait_for_result" ->
          llm.waitChat(
              WaitChatRequest.newBuilder().setOperationId(args.path("task_id").asText()).build());
      default -> throw unknown(member);
    };
  }

  private static Object search(Services services, String mode, JsonNode args) {
    ObjectNode query = args.<ObjectNode>deepCopy().put("mode", mode);
    if (query.path("query").isArray()) {
      query.set("vector", query.remove("query"));
    }
    return services.search().search(fill(SearchRequest.getDefaultInstance(), query)).getHitsList();
  }

  private static Object imports(Services services, String member, JsonNode args)
      throws StatusException, InterruptedException {
    var imports = services.imports();
    return switch (member) {
      case "add" -> {
        ByteString content = ByteString.copyFromUtf8(args.path("content").asText());
        var part =
            ImportDocumentRequest.newBuilder()
                .setName(args.path("name").asText())
                .setFormat(args.path("format").asText())
                .setSizeBytes(content.size());
        var upload = imports.importDocument();
        for (int start = 0; start < content.size(); start += UPLOAD_CHUNK_BYTES) {
          int end = Math.min(content.size(), start + UPLOAD_CHUNK_BYTES);
          upload.write(part.setContent(content.substring(start, end)).build());
        }
        upload.halfClose();
        yield upload.read();
      }
      case "get", "wait" ->
          imports.getDocument(
              fill(GetDocumentRequest.newBuilder().setWait(member.equals("wait")).build(), args));
      case "list" ->
          pages(
              ListDocumentsRequest.getDefaultInstance(),
              args,
              ImportServiceGrpc.newBlockingStub(services.channel())::listDocuments);
      case "delete" ->
          nothing(imports.deleteDocument(fill(DeleteDocumentRequest.getDefaultInstance(), args)));
      default -> throw unknown(member);
    };
  }

  private static Object operations(Services services, String member, JsonNode args) {
    var operations = services.operations();
    return switch (member) {
      case "queue" ->
          operations.queueOperation(fill(QueueOperationRequest.getDefaultInstance(), args));
      case "get" -> operations.getOperation(fill(GetOperationRequest.getDefaultInstance(), args));
      case "wait" ->
          operations.waitOperation(fill(WaitOperationRequest.getDefaultInstance(), args));
      case "cancel" ->
          operations.cancelOperation(fill(CancelOperationRequest.getDefaultInstance(), args));
      case "watch" -> {
        List<Object> told = new ArrayList<>();
        operations
            .watchOperation(fill(WatchOperationRequest.getDefaultInstance(), args))
            .forEachRemaining(told::add);
        yield told;
      }
      case "list" ->
          pages(ListOperationsRequest.getDefaultInstance(), args, operations::listOperations);
      default -> throw unknown(member);
    };
  }

  /** Every page has its items as field 1, and the next page's token as field 2. */
  private static <Q extends Message> List<Object> pages(
      Q prototype, JsonNode args, Function<Q, Message> list) {
    List<Object> items = new ArrayList<>();
    String token = "";
    do {
      Message page =
          list.apply(fill(prototype, args.<ObjectNode>deepCopy().put("page_token", token)));
      items.addAll((List<?>) page.getField(page.getDescriptorForType().findFieldByNumber(1)));
      token = (String) page.getField(page.getDescriptorForType().findFieldByNumber(2));
    } while (!token.isEmpty());
    return items;
  }

  private static Object nothing(Message emptyAnswer) {
    return null;
  }

  private static TenonException unknown(String member) {
    return new TenonException(Status.Code.UNIMPLEMENTED, "There is no member " + member);
  }
}
