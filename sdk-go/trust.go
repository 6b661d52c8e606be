package tenon

import (
	"context"
	"time"

	pb "tenon/sdk/gen/tenon/v1"
)

// A TrustAssessment is one source's trust in an entity, within a domain.
type TrustAssessment struct {
	ID       string  `json:"id"`
	Entity   string  `json:"entity"`
	Domain   string  `json:"domain"`
	Score    float64 `json:"score"`
	Evidence string  `json:"evidence,omitempty"`
	// Source is who set it.
	Source    string    `json:"source"`
	UpdatedAt time.Time `json:"updated_at"`
}

// TrustSet records a score from 0 to 1 and gives its id. The entity's other domains stay as they are.
// An empty domain is "general", and the evidence may be empty.
func (s Services) TrustSet(ctx context.Context, entity, domain string, score float64, evidence string) (id string, err error) {
	set, err := s.trust().SetTrust(ctx, &pb.SetTrustRequest{
		Entity: entity, Domain: domain, Score: &score, Evidence: optional(evidence), StackId: s.stackID,
	})
	return set.GetId(), err
}

// TrustGet gives the latest assessment in the domain, or in each one if the domain is empty.
func (s Services) TrustGet(ctx context.Context, entity, domain string) ([]TrustAssessment, error) {
	found, err := s.trust().GetTrust(ctx, &pb.GetTrustRequest{Entity: entity, Domain: optional(domain), StackId: s.stackID})
	if err != nil {
		return nil, err
	}
	return convertAll(found.Assessments, toAssessment), nil
}

// A TrustFilter chooses among an entity's assessments.
type TrustFilter struct {
	// Domain is empty for all of them.
	Domain string
	// IncludeDistrusted leaves out nothing for lack of trust. It is only for the operator.
	IncludeDistrusted bool
}

// TrustHistory gives every assessment of the entity, newest first.
func (s Services) TrustHistory(ctx context.Context, entity string, filter TrustFilter) ([]TrustAssessment, error) {
	return collect(paged(toAssessment, func(token string) ([]*pb.TrustAssessment, string, error) {
		page, err := s.trust().GetTrustHistory(ctx, &pb.GetTrustHistoryRequest{
			Entity:            entity,
			Domain:            optional(filter.Domain),
			IncludeDistrusted: filter.IncludeDistrusted,
			StackId:           s.stackID,
			PageToken:         token,
		})
		return page.GetAssessments(), page.GetNextPageToken(), err
	}))
}

func (s Services) trust() pb.TrustServiceClient { return pb.NewTrustServiceClient(s.channel) }

func toAssessment(a *pb.TrustAssessment) TrustAssessment {
	return TrustAssessment{a.Id, a.Entity, a.Domain, a.Score, a.GetEvidence(), a.Source, a.UpdatedAt.AsTime()}
}
