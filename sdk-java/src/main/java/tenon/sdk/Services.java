package tenon.sdk;

import io.grpc.Channel;
import io.grpc.Status;
import java.util.Iterator;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeoutException;
import tenon.v1.CallToolRequest;
import tenon.v1.EventServiceGrpc;
import tenon.v1.GraphServiceGrpc;
import tenon.v1.ImportServiceGrpc;
import tenon.v1.ListToolsRequest;
import tenon.v1.ListToolsResponse;
import tenon.v1.LlmServiceGrpc;
import tenon.v1.Operation;
import tenon.v1.OperationServiceGrpc;
import tenon.v1.Payload;
import tenon.v1.RunWorkflowRequest;
import tenon.v1.RunWorkflowResponse;
import tenon.v1.SearchServiceGrpc;
import tenon.v1.ToolServiceGrpc;
import tenon.v1.WorkflowServiceGrpc;

/**
 * What clients and plugins both ask of the broker. It works on the stack of the call being handled,
 * else the active one. Threads may share it, and interrupting one cancels the request that it waits
 * for.
 *
 * <p>Its own methods throw {@link TenonException}. The generated stubs throw gRPC's exceptions,
 * which {@link TenonException#from} converts.
 */
public class Services {
  /** It is not JSON, so a broker that does not know of Payloads refuses the call. */
  private static final String NEEDS_NEWER_BROKER = "Upgrade the broker";

  final Connection connection;
  private final String callId;
  private final String stackId;

  Services(Connection connection, String callId, String stackId) {
    this.connection = connection;
    this.callId = callId;
    this.stackId = stackId;
  }

  /**
   * Gives the same services, stubs included, for the named stack. An empty id is the default stack
   * again.
   */
  public final Services onStack(String id) {
    return new Services(connection, callId, id);
  }

  /** Gives the stack's memory. */
  public final Memories memory() {
    return new Memories(channel());
  }

  /** Gives the trust in entities. */
  public final Trust trust() {
    return new Trust(channel());
  }

  /** Calls a tool with the default options. */
  public final <T> T callTool(String tool, Object input, Class<T> output) {
    return callTool(tool, input, output, CallOptions.DEFAULT);
  }

  /**
   * Calls a tool and waits for its output. The input may be null. Calls from all threads share one
   * batched stream. A plugin needs the permission tools.call.
   */
  public final <T> T callTool(String tool, Object input, Class<T> output, CallOptions options) {
    if (Thread.currentThread().isInterrupted()) {
      throw new TenonException(Status.Code.CANCELLED, "The call was interrupted");
    }
    Pipeline.OpenCall call = send(tool, input, options);
    try {
      return readOutput(tool, call.output.get(), output);
    } catch (InterruptedException interruption) {
      call.output.cancel(false);
      Thread.currentThread().interrupt();
      throw new TenonException(Status.Code.CANCELLED, "The call was interrupted", interruption)
          .withMayHaveRun(call.sent);
    } catch (ExecutionException failure) {
      TenonException described = describe(failure.getCause(), call);
      // It was made in the transport's thread, whose stack says nothing about the caller.
      described.fillInStackTrace();
      throw described;
    }
  }

  /** Calls a tool without waiting. Cancelling the future cancels the call. */
  public final <T> CompletableFuture<T> callToolAsync(
      String tool, Object input, Class<T> output, CallOptions options) {
    Pipeline.OpenCall call = send(tool, input, options);
    CompletableFuture<T> result = new CompletableFuture<>();
    call.output.whenCompleteAsync(
        (payload, failure) -> {
          if (failure != null) {
            result.completeExceptionally(describe(failure, call));
          } else {
            result.completeAsync(() -> readOutput(tool, payload, output), Runnable::run);
          }
        },
        Threads.POOL);
    result.whenComplete((value, failure) -> call.output.cancel(false));
    return result;
  }

  /** Lists the tools that this caller may use, by id. An empty category means all. */
  public final List<tenon.v1.Tool> listTools(String category) {
    var stub = ToolServiceGrpc.newBlockingStub(channel());
    return Rpc.paged(
            token ->
                stub.listTools(
                    ListToolsRequest.newBuilder()
                        .setCategory(category)
                        .setPageToken(token)
                        .build()),
            ListToolsResponse::getNextPageToken,
            ListToolsResponse::getToolsList)
        .toList();
  }

  /**
   * Runs an added workflow to its end, and gives its output or throws its failure. Giving up the
   * wait does not cancel the run.
   */
  public final <T> T runWorkflow(String name, Object input, Class<T> output) {
    RunWorkflowRequest request =
        RunWorkflowRequest.newBuilder()
            .setName(name)
            .setInputJson(Json.writeInput(input, false).getJson())
            .build();
    Operation run =
        Rpc.call(
            () -> {
              RunWorkflowResponse last = RunWorkflowResponse.getDefaultInstance();
              for (Iterator<RunWorkflowResponse> events = workflows().runWorkflow(request);
                  events.hasNext(); ) {
                last = events.next();
              }
              return last.getEnded();
            });
    if (run.getState().equals("succeeded")) {
      return readOutput(name, Json.textOnly(run.getOutputJson()), output);
    }
    throw run.hasFailure()
        ? new TenonException(run.getFailure(), null).withMayHaveRun(true)
        : new TenonException(
                Status.Code.UNAVAILABLE, "The broker did not say how the run of " + name + " ended")
            .withMayHaveRun(true);
  }

  /** Gives the generated stub for the graph. */
  public final GraphServiceGrpc.GraphServiceBlockingStub graph() {
    return GraphServiceGrpc.newBlockingStub(channel());
  }

  /** Gives the generated stub for chat and embeddings. */
  public final LlmServiceGrpc.LlmServiceBlockingStub llm() {
    return LlmServiceGrpc.newBlockingStub(channel());
  }

  /** Gives the generated stub for search over memories, nodes and imported chunks. */
  public final SearchServiceGrpc.SearchServiceBlockingStub search() {
    return SearchServiceGrpc.newBlockingStub(channel());
  }

  /** Gives the generated stub for imported documents, of the kind that can stream an upload. */
  public final ImportServiceGrpc.ImportServiceBlockingV2Stub imports() {
    return ImportServiceGrpc.newBlockingV2Stub(channel());
  }

  /** Gives the generated stub for background operations. */
  public final OperationServiceGrpc.OperationServiceBlockingStub operations() {
    return OperationServiceGrpc.newBlockingStub(channel());
  }

  /**
   * Gives the generated stub for events, of the kind whose stream can be cancelled. A reader has to
   * check each batch's {@code getMissed()}.
   */
  public final EventServiceGrpc.EventServiceBlockingV2Stub events() {
    return EventServiceGrpc.newBlockingV2Stub(channel());
  }

  /** Gives the generated stub for workflows and their runs. */
  public final WorkflowServiceGrpc.WorkflowServiceBlockingStub workflows() {
    return WorkflowServiceGrpc.newBlockingStub(channel());
  }

  /**
   * Gives a channel for any other generated stub. It adds the token, the call and the stack to each
   * request.
   */
  public final Channel channel() {
    return connection.channel(callId, stackId);
  }

  private Pipeline.OpenCall send(String tool, Object input, CallOptions options) {
    CallToolRequest.Builder request =
        options.request.toBuilder().setTool(tool).setAcceptsBinary(true).setParentCallId(callId);
    Payload payload = Json.writeInput(input, true);
    if (payload.getBinaryValuesCount() == 0) {
      request.setInputJson(payload.getJson());
    } else {
      request.setInput(payload).setInputJson(NEEDS_NEWER_BROKER);
    }
    if (!stackId.isEmpty()) {
      request.setStackId(stackId);
    }
    Pipeline.OpenCall call = new Pipeline.OpenCall(request.build(), options.onProgress);
    connection.send(call);
    return call;
  }

  private static TenonException describe(Throwable failure, Pipeline.OpenCall call) {
    return failure instanceof TimeoutException
        ? new TenonException(Status.Code.DEADLINE_EXCEEDED, "The broker did not answer in time")
            .withMayHaveRun(call.sent)
        : TenonException.from(failure);
  }

  private static <T> T readOutput(String source, Payload payload, Class<T> type) {
    try {
      return Json.read("The output of " + source, payload, type, Status.Code.INTERNAL);
    } catch (TenonException mismatch) {
      throw mismatch.withMayHaveRun(true);
    }
  }
}
