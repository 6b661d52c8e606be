//! Memory, in the generated messages. A request that names no stack gets the client's.

use crate::client::all_pages;
use crate::proto::memory_record::Kind;
use crate::proto::{
    Belief, CoreValue, Episode, ForgetMemoriesRequest, GetGoalsRequest, GetMemoryRequest,
    GetRelationshipsRequest, Goal, ListMemoriesRequest, LoadMemoryRequest, LoadMemoryResponse,
    Memory, MemoryMatch, MemoryRecord, Note, Raw, Relationship, SearchMemoriesRequest,
    SetGoalStatusRequest, WriteMemoriesRequest,
};
use crate::request::log;
use crate::{Client, Error};

macro_rules! records {
    ($($kind:ident($message:ty))*) => {$(
        impl From<$message> for MemoryRecord {
            fn from(message: $message) -> Self {
                Self { kind: Some(Kind::$kind(message)), ..Default::default() }
            }
        }
    )*};
}

records! {
    Episode(Episode) Belief(Belief) Value(CoreValue) Goal(Goal) Note(Note)
    Relationship(Relationship) Raw(Raw)
}

impl Client {
    /// Stores a record, such as an [`Episode`], and gives its id once it is on disk. The broker's warnings
    /// about it go to standard error, which is a plugin's log.
    pub async fn remember(&self, record: impl Into<MemoryRecord>) -> Result<Option<String>, Error> {
        Ok(self.remember_all(vec![record.into()]).await?.pop())
    }

    /// Stores up to 1,000 records in one request, all of them or none, and gives their ids in order.
    pub async fn remember_all(&self, records: Vec<MemoryRecord>) -> Result<Vec<String>, Error> {
        if records.is_empty() {
            return Ok(Vec::new());
        }
        let stack_id = self.stack_id.clone();
        let request = WriteMemoriesRequest { records, stack_id };
        let written = self.memory_service().write_memories(request).await?;
        let written = written.into_inner();
        for warning in &written.warnings {
            log(format_args!("Warning: {warning}"));
        }
        Ok(written.ids)
    }

    /// The best matches for plain words or a question, best first.
    pub async fn search(
        &self,
        mut request: SearchMemoriesRequest,
    ) -> Result<Vec<MemoryMatch>, Error> {
        self.fill_stack(&mut request.stack_id);
        let found = self.memory_service().search_memories(request).await?;
        Ok(found.into_inner().results)
    }

    /// Working memory, as text for a prompt.
    pub async fn load(&self, mut request: LoadMemoryRequest) -> Result<LoadMemoryResponse, Error> {
        self.fill_stack(&mut request.stack_id);
        let loaded = self.memory_service().load_memory(request).await?;
        Ok(loaded.into_inner())
    }

    pub async fn get_memory(&self, id: &str) -> Result<Option<Memory>, Error> {
        let request = GetMemoryRequest {
            id: id.into(),
            stack_id: self.stack_id.clone(),
            ..Default::default()
        };
        let found = self.memory_service().get_memory(request).await?;
        Ok(found.into_inner().memory)
    }

    /// The memories of all pages, newest first.
    pub async fn list_memories(
        &self,
        mut request: ListMemoriesRequest,
    ) -> Result<Vec<Memory>, Error> {
        self.fill_stack(&mut request.stack_id);
        all_pages!(self.memory_service(), list_memories(request).memories)
    }

    /// The goals of all pages, newest first.
    pub async fn get_goals(&self, mut request: GetGoalsRequest) -> Result<Vec<Memory>, Error> {
        self.fill_stack(&mut request.stack_id);
        all_pages!(self.memory_service(), get_goals(request).goals)
    }

    /// The relationships of all pages, newest first.
    pub async fn get_relationships(
        &self,
        mut request: GetRelationshipsRequest,
    ) -> Result<Vec<Memory>, Error> {
        self.fill_stack(&mut request.stack_id);
        all_pages!(
            self.memory_service(),
            get_relationships(request).relationships
        )
    }

    /// Makes a goal `active`, `paused` or `completed`, and gives it as it is now. Only the goal's own source
    /// and the operator may.
    pub async fn set_goal_status(&self, id: &str, status: &str) -> Result<Option<Memory>, Error> {
        let request = SetGoalStatusRequest {
            id: id.into(),
            status: status.into(),
            stack_id: self.stack_id.clone(),
        };
        let changed = self.memory_service().set_goal_status(request).await?;
        Ok(changed.into_inner().goal)
    }

    /// Deletes memories and counts them. Anyone but the operator forgets only what they wrote.
    pub async fn forget(&self, ids: Vec<String>) -> Result<u32, Error> {
        if ids.is_empty() {
            return Ok(0);
        }
        self.forget_memories(ids, None).await
    }

    /// Deletes all that a source, such as `plugin:shelf`, wrote in the stack, and counts it.
    pub async fn forget_source(&self, source: &str) -> Result<u32, Error> {
        self.forget_memories(Vec::new(), Some(source.into())).await
    }

    async fn forget_memories(
        &self,
        ids: Vec<String>,
        source: Option<String>,
    ) -> Result<u32, Error> {
        let stack_id = self.stack_id.clone();
        let request = ForgetMemoriesRequest {
            ids,
            source,
            stack_id,
        };
        let forgotten = self.memory_service().forget_memories(request).await?;
        Ok(forgotten.into_inner().count)
    }

    fn fill_stack(&self, stack_id: &mut Option<String>) {
        if stack_id.is_none() {
            stack_id.clone_from(&self.stack_id);
        }
    }
}
