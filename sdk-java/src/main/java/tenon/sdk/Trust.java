package tenon.sdk;

import io.grpc.Channel;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import tenon.v1.GetTrustHistoryRequest;
import tenon.v1.GetTrustHistoryResponse;
import tenon.v1.GetTrustRequest;
import tenon.v1.SetTrustRequest;
import tenon.v1.TrustAssessment;
import tenon.v1.TrustServiceGrpc;

/** Trust in entities, by domain. */
public final class Trust {
  private final TrustServiceGrpc.TrustServiceBlockingStub stub;

  Trust(Channel channel) {
    stub = TrustServiceGrpc.newBlockingStub(channel);
  }

  /**
   * Records a score from 0 to 1, and gives its id if there is a stack. An empty domain is
   * "general", and the evidence may be empty.
   */
  public Optional<String> set(String entity, String domain, double score, String evidence) {
    var request = SetTrustRequest.newBuilder().setEntity(entity).setDomain(domain).setScore(score);
    if (!evidence.isEmpty()) {
      request.setEvidence(evidence);
    }
    var set = Rpc.call(() -> stub.setTrust(request.build()));
    return Rpc.optional(set.hasId(), set.getId());
  }

  /** Gives the latest assessment in the domain, or in each one if the domain is empty. */
  public List<TrustAssessment> get(String entity, String domain) {
    var request = GetTrustRequest.newBuilder().setEntity(entity);
    if (!domain.isEmpty()) {
      request.setDomain(domain);
    }
    return Rpc.call(() -> stub.getTrust(request.build())).getAssessmentsList();
  }

  /** Gives every assessment in the domain, or in all if it is empty, newest first. */
  public Stream<TrustAssessment> history(String entity, String domain) {
    var request = GetTrustHistoryRequest.newBuilder().setEntity(entity);
    if (!domain.isEmpty()) {
      request.setDomain(domain);
    }
    return Rpc.paged(
        token -> stub.getTrustHistory(request.setPageToken(token).build()),
        GetTrustHistoryResponse::getNextPageToken,
        GetTrustHistoryResponse::getAssessmentsList);
  }
}
