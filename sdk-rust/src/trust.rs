//! Trust in an entity, by domain.

use crate::client::all_pages;
use crate::proto::{GetTrustHistoryRequest, GetTrustRequest, SetTrustRequest, TrustAssessment};
use crate::{Client, Error};

impl Client {
    /// Records a score from 0 to 1 and gives its id. The entity's other domains stay as they are.
    pub async fn trust_set(
        &self,
        entity: &str,
        domain: &str,
        score: f64,
        evidence: Option<&str>,
    ) -> Result<Option<String>, Error> {
        let request = SetTrustRequest {
            entity: entity.into(),
            domain: domain.into(),
            score: Some(score),
            evidence: evidence.map(String::from),
            stack_id: self.stack_id.clone(),
        };
        let recorded = self.trust_service().set_trust(request).await?;
        Ok(recorded.into_inner().id)
    }

    /// The latest assessment in the domain, or in each one.
    pub async fn trust_get(
        &self,
        entity: &str,
        domain: Option<&str>,
    ) -> Result<Vec<TrustAssessment>, Error> {
        let request = GetTrustRequest {
            entity: entity.into(),
            domain: domain.map(String::from),
            stack_id: self.stack_id.clone(),
        };
        let found = self.trust_service().get_trust(request).await?;
        Ok(found.into_inner().assessments)
    }

    /// Every assessment of the entity, newest first.
    pub async fn trust_history(
        &self,
        entity: &str,
        domain: Option<&str>,
    ) -> Result<Vec<TrustAssessment>, Error> {
        let request = GetTrustHistoryRequest {
            entity: entity.into(),
            domain: domain.map(String::from),
            stack_id: self.stack_id.clone(),
            ..Default::default()
        };
        all_pages!(self.trust_service(), get_trust_history(request).assessments)
    }
}
