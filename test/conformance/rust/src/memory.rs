//! The members for memory and trust, which the SDK has methods for.

use serde_json::{Value, json};
use tenon_sdk::proto::memory_record::Kind;
use tenon_sdk::proto::{LoadFormat, Memory, MemoryMatch, MemoryRecord, TrustAssessment};
use tenon_sdk::{Client, Error};

use crate::{Args, each, fields, request, unknown};

pub async fn invoke(client: &Client, member: &str, args: &Args) -> Result<Value, Error> {
    let (id, entity, domain) = (
        args.text("id"),
        args.text("entity"),
        args.optional("domain"),
    );
    Ok(match member {
        "search" => {
            let request = request!(
                SearchMemoriesRequest,
                args,
                query,
                limit,
                record_types,
                context,
                thread;
                occurred_since: args.time("occurred_since"),
                occurred_before: args.time("occurred_before")
            );
            each(client.search(request).await?, memory_match)
        }
        "get_memory" => json!(client.get_memory(id).await?.map(memory)),
        "list_memories" => {
            let request = request!(
                ListMemoriesRequest,
                args,
                record_types,
                source,
                context,
                tag,
                page_size,
                thread;
                occurred_since: args.time("occurred_since"),
                occurred_before: args.time("occurred_before")
            );
            each(client.list_memories(request).await?, memory)
        }
        "get_goals" => {
            let request = request!(GetGoalsRequest, args, status, context);
            each(client.get_goals(request).await?, memory)
        }
        "get_relationships" => {
            let request = request!(
                GetRelationshipsRequest,
                args,
                entity_id,
                entity_type,
                min_trust
            );
            each(client.get_relationships(request).await?, memory)
        }
        "set_goal_status" => {
            let goal = client.set_goal_status(id, args.text("status")).await?;
            json!(goal.map(memory))
        }
        "forget" => json!(client.forget(args.get("ids")).await?),
        "forget_source" => json!(client.forget_source(args.text("source")).await?),
        "load" => {
            let format = match args.text("format") {
                "markdown" => LoadFormat::Markdown,
                _ => LoadFormat::Json,
            };
            let request = request!(LoadMemoryRequest, args, budget; format: format.into());
            let loaded = client.load(request).await?;
            fields!(loaded, text, budget, used_tokens, stack_id)
        }
        "trust_set" => {
            let (score, evidence) = (args.get("score"), args.optional("evidence"));
            json!(
                client
                    .trust_set(entity, args.text("domain"), score, evidence)
                    .await?
            )
        }
        "trust_get" => each(client.trust_get(entity, domain).await?, assessment),
        "trust_history" => each(client.trust_history(entity, domain).await?, assessment),
        kind => {
            let record = MemoryRecord {
                tags: args.get("tags"),
                context: args.get("context"),
                derived_from: args.get("derived_from"),
                thread: args.get("thread"),
                occurred_at: args.time("occurred_at"),
                supersedes: args.get("supersedes"),
                ..record(kind, args)?
            };
            json!(client.remember(record).await?)
        }
    })
}

/// Each kind's fields are named once, for writing a record and for showing one.
macro_rules! kinds {
    ($($name:literal $kind:ident($message:ident) { $($field:ident),* })*) => {
        fn record(kind: &str, args: &Args) -> Result<MemoryRecord, Error> {
            match kind {
                $($name => Ok(request!($message, args $(, $field)*).into()),)*
                _ => Err(unknown(kind)),
            }
        }

        fn own_fields(kind: Kind) -> Value {
            match kind {
                $(Kind::$kind(message) => fields!(message $(, $field)*; "kind": $name),)*
            }
        }
    };
}

kinds! {
    "episode" Episode(Episode) { objective, outcome, lessons, repeat, avoid }
    "belief" Belief(Belief) { statement, belief_type, confidence }
    "value" Value(CoreValue) { name, statement, priority }
    "goal" Goal(Goal) { title, description, goal_type, priority, status }
    "note" Note(Note) { content, note_type }
    "relationship" Relationship(Relationship) {
        other_entity_id, trust_level, interaction_type, notes, entity_type
    }
    "raw" Raw(Raw) { content }
}

fn memory(memory: Memory) -> Value {
    let record = memory.record.unwrap_or_default();
    let created_at = memory.created_at.map(|time| time.to_string());
    let occurred_at = record.occurred_at.map(|time| time.to_string());
    let parts = [
        fields!(memory, id, source, interaction_count, contributors; "created_at": created_at),
        fields!(memory, superseded_by, disputed_by, suspect),
        fields!(record, tags, context, derived_from, thread, supersedes; "occurred_at": occurred_at),
        own_fields(record.kind.expect("a memory has a kind")),
    ];
    let entries = parts.iter().filter_map(Value::as_object).flatten();
    entries.map(|(key, value)| (key, value.clone())).collect()
}

fn memory_match(found: MemoryMatch) -> Value {
    fields!(
        found, content, score, similarity, count;
        "memory": found.memory.map(memory),
        "corrections": each(found.corrections, memory)
    )
}

fn assessment(assessment: TrustAssessment) -> Value {
    fields!(assessment, id, entity, domain, score, evidence, source)
}
