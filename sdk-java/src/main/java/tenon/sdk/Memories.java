package tenon.sdk;

import io.grpc.Channel;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import tenon.v1.Belief;
import tenon.v1.CoreValue;
import tenon.v1.Episode;
import tenon.v1.ForgetMemoriesRequest;
import tenon.v1.GetGoalsRequest;
import tenon.v1.GetGoalsResponse;
import tenon.v1.GetMemoryRequest;
import tenon.v1.GetRelationshipsRequest;
import tenon.v1.GetRelationshipsResponse;
import tenon.v1.Goal;
import tenon.v1.ListMemoriesRequest;
import tenon.v1.ListMemoriesResponse;
import tenon.v1.LoadMemoryRequest;
import tenon.v1.LoadMemoryResponse;
import tenon.v1.Memory;
import tenon.v1.MemoryMatch;
import tenon.v1.MemoryRecord;
import tenon.v1.MemoryServiceGrpc;
import tenon.v1.Note;
import tenon.v1.Raw;
import tenon.v1.Relationship;
import tenon.v1.SearchMemoriesRequest;
import tenon.v1.SetGoalStatusRequest;
import tenon.v1.WriteMemoriesRequest;

/**
 * A stack's memory. A write gives its id once it is on disk. With no stack there is no id, and a
 * read gives nothing. The broker's warnings about a write go to standard error, which is a plugin's
 * log.
 */
public final class Memories {
  private final MemoryServiceGrpc.MemoryServiceBlockingStub stub;

  Memories(Channel channel) {
    stub = MemoryServiceGrpc.newBlockingStub(channel);
  }

  /** Writes an episode. */
  public Optional<String> episode(String objective, String outcome) {
    return write(
        MemoryRecord.newBuilder()
            .setEpisode(Episode.newBuilder().setObjective(objective).setOutcome(outcome))
            .build());
  }

  /** Writes a belief. */
  public Optional<String> belief(String statement) {
    return write(
        MemoryRecord.newBuilder().setBelief(Belief.newBuilder().setStatement(statement)).build());
  }

  /** Writes a core value. */
  public Optional<String> value(String name, String statement) {
    return write(
        MemoryRecord.newBuilder()
            .setValue(CoreValue.newBuilder().setName(name).setStatement(statement))
            .build());
  }

  /** Writes a goal. */
  public Optional<String> goal(String title) {
    return write(MemoryRecord.newBuilder().setGoal(Goal.newBuilder().setTitle(title)).build());
  }

  /** Writes a note. */
  public Optional<String> note(String content) {
    return write(MemoryRecord.newBuilder().setNote(Note.newBuilder().setContent(content)).build());
  }

  /** Writes a raw memory. */
  public Optional<String> raw(String content) {
    return write(MemoryRecord.newBuilder().setRaw(Raw.newBuilder().setContent(content)).build());
  }

  /**
   * Writes the relationship with an entity, or changes the trust level in the one that there is.
   */
  public Optional<String> relationship(String entityId, double trustLevel) {
    return write(
        MemoryRecord.newBuilder()
            .setRelationship(
                Relationship.newBuilder().setOtherEntityId(entityId).setTrustLevel(trustLevel))
            .build());
  }

  /**
   * Writes a record of any kind, with any of its fields, such as tags, a thread or the memories
   * that it supersedes. {@link Times} converts its time.
   */
  public Optional<String> write(MemoryRecord record) {
    return writeAll(List.of(record)).stream().findFirst();
  }

  /**
   * Writes up to 1,000 records in one request, all of them or none, and gives their ids in order.
   */
  public List<String> writeAll(List<MemoryRecord> records) {
    if (records.isEmpty()) {
      return List.of();
    }
    var request = WriteMemoriesRequest.newBuilder().addAllRecords(records).build();
    var written = Rpc.call(() -> stub.writeMemories(request));
    written.getWarningsList().forEach(warning -> System.err.println("Warning: " + warning));
    return written.getIdsList();
  }

  /** Gives the ten best matches for plain words or a question, best first. */
  public List<MemoryMatch> search(String query) {
    return search(SearchMemoriesRequest.newBuilder().setQuery(query).build());
  }

  /** Searches with a limit or filters. */
  public List<MemoryMatch> search(SearchMemoriesRequest request) {
    return Rpc.call(() -> stub.searchMemories(request)).getResultsList();
  }

  /** Gives a memory, if it is there to be seen. */
  public Optional<Memory> get(String id) {
    var found = Rpc.call(() -> stub.getMemory(GetMemoryRequest.newBuilder().setId(id).build()));
    return Rpc.optional(found.hasMemory(), found.getMemory());
  }

  /** Gives the memories that pass the filter, newest first, fetching pages as they are needed. */
  public Stream<Memory> list(ListMemoriesRequest filter) {
    return Rpc.paged(
        token -> stub.listMemories(filter.toBuilder().setPageToken(token).build()),
        ListMemoriesResponse::getNextPageToken,
        ListMemoriesResponse::getMemoriesList);
  }

  /** Gives goals, in the same way as {@link #list}. */
  public Stream<Memory> goals(GetGoalsRequest filter) {
    return Rpc.paged(
        token -> stub.getGoals(filter.toBuilder().setPageToken(token).build()),
        GetGoalsResponse::getNextPageToken,
        GetGoalsResponse::getGoalsList);
  }

  /** Gives relationships, in the same way as {@link #list}. */
  public Stream<Memory> relationships(GetRelationshipsRequest filter) {
    return Rpc.paged(
        token -> stub.getRelationships(filter.toBuilder().setPageToken(token).build()),
        GetRelationshipsResponse::getNextPageToken,
        GetRelationshipsResponse::getRelationshipsList);
  }

  /** Makes a goal "active", "paused" or "completed". Only its own source and the operator may. */
  public Optional<Memory> setGoalStatus(String id, String status) {
    var changed =
        Rpc.call(
            () ->
                stub.setGoalStatus(
                    SetGoalStatusRequest.newBuilder().setId(id).setStatus(status).build()));
    return Rpc.optional(changed.hasGoal(), changed.getGoal());
  }

  /** Deletes memories and counts them. Anyone but the operator forgets only what they wrote. */
  public int forget(List<String> ids) {
    var request = ForgetMemoriesRequest.newBuilder().addAllIds(ids).build();
    return ids.isEmpty() ? 0 : Rpc.call(() -> stub.forgetMemories(request)).getCount();
  }

  /** Deletes all that a source, such as "plugin:shelf", wrote in the stack, and counts it. */
  public int forgetSource(String source) {
    return Rpc.call(
            () -> stub.forgetMemories(ForgetMemoriesRequest.newBuilder().setSource(source).build()))
        .getCount();
  }

  /** Gives working memory, as text for a prompt. */
  public LoadMemoryResponse load(LoadMemoryRequest request) {
    return Rpc.call(() -> stub.loadMemory(request));
  }
}
