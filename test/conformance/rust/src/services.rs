//! The members for models, search, imports and operations, through their stubs.

use serde_json::{Value, json};
use tenon_sdk::proto::{ChatMessage, ChatRequest, ChatResponse, Document, Operation};
use tenon_sdk::{Client, Error};

use crate::{Args, all_pages, each, fields, parsed, request, unknown};

const UPLOAD_CHUNK_BYTES: usize = 512 << 10;

pub async fn llm(client: &Client, member: &str, args: &Args) -> Result<Value, Error> {
    let mut llm = client.llm_service();
    Ok(match member {
        "chat" => answer(llm.chat(chat(args)).await?.into_inner()),
        "json" => parsed(&llm.chat(chat(args)).await?.into_inner().content),
        "embed" => {
            let embedded = llm
                .embed(request!(EmbedRequest, args, texts))
                .await?
                .into_inner();
            fields!(embedded, model; "vectors": each(embedded.embeddings, |one| json!(one.values)))
        }
        "queue_operation" => {
            let request =
                request!(QueueChatRequest, args, operation_name, priority; chat: Some(chat(args)));
            json!(llm.queue_chat(request).await?.into_inner().operation_id)
        }
        "wait_for_result" => {
            let request = request!(WaitChatRequest, args; operation_id: args.get("task_id"));
            answer(llm.wait_chat(request).await?.into_inner())
        }
        _ => return Err(unknown(member)),
    })
}

fn chat(args: &Args) -> ChatRequest {
    let messages = args.get::<Vec<Value>>("messages").into_iter().map(Args);
    let messages: Vec<ChatMessage> = messages
        .map(|message| request!(ChatMessage, message, role, content))
        .collect();
    request!(ChatRequest, args, temperature, max_tokens, thinking_mode;
        messages: messages, schema_json: args.json("schema").unwrap_or_default())
}

fn answer(answer: ChatResponse) -> Value {
    let usage = answer.usage.unwrap_or_default();
    let usage = fields!(usage, prompt_tokens, completion_tokens, total_tokens);
    fields!(answer, content, model, finish_reason; "usage": usage)
}

pub async fn search(client: &Client, mode: &str, args: &Args) -> Result<Value, Error> {
    let mut request = request!(
        SearchRequest, args, corpora, limit, stack_id, thread;
        mode: mode.into(),
        occurred_since: args.time("occurred_since"),
        occurred_before: args.time("occurred_before")
    );
    match args.optional("query") {
        Some(text) => request.query = text.into(),
        None => request.vector = args.get("query"),
    }
    let found = client.search_service().search(request).await?.into_inner();
    Ok(each(
        found.hits,
        |hit| fields!(hit, corpus, id, content, score, source, similarity; "metadata": parsed(&hit.metadata_json)),
    ))
}

pub async fn imports(client: &Client, member: &str, args: &Args) -> Result<Value, Error> {
    let mut imports = client.import_service();
    Ok(match member {
        "add" => {
            let content = args.text("content").as_bytes();
            let size = Some(content.len() as u64);
            let mut parts = vec![
                request!(ImportDocumentRequest, args, name, format, stack_id; size_bytes: size),
            ];
            for chunk in content.chunks(UPLOAD_CHUNK_BYTES) {
                parts.push(request!(ImportDocumentRequest, args; content: chunk.to_vec()));
            }
            let added = imports
                .import_document(tokio_stream::iter(parts))
                .await?
                .into_inner();
            fields!(added, operation_id; "document": added.document.map(document))
        }
        "get" | "wait" => {
            let request = request!(GetDocumentRequest, args, id, stack_id; wait: member == "wait");
            document(imports.get_document(request).await?.into_inner())
        }
        "list" => {
            let request = request!(ListDocumentsRequest, args, stack_id);
            each(
                all_pages!(imports.list_documents(request).documents),
                document,
            )
        }
        "delete" => {
            let request = request!(DeleteDocumentRequest, args, id, stack_id);
            imports.delete_document(request).await?;
            Value::Null
        }
        _ => return Err(unknown(member)),
    })
}

fn document(document: Document) -> Value {
    fields!(
        document,
        id,
        name,
        format,
        size_bytes,
        state,
        chunk_count,
        source
    )
}

pub async fn operations(client: &Client, member: &str, args: &Args) -> Result<Value, Error> {
    let mut operations = client.operation_service();
    let response = match member {
        "queue" => {
            let request = request!(QueueOperationRequest, args, tool, priority, delay_ms, retries, timeout_ms, thinking_mode;
                input_json: args.json("input").unwrap_or_default());
            operations.queue_operation(request).await?
        }
        "get" => {
            operations
                .get_operation(request!(GetOperationRequest, args, id))
                .await?
        }
        "wait" => {
            operations
                .wait_operation(request!(WaitOperationRequest, args, id))
                .await?
        }
        "cancel" => {
            operations
                .cancel_operation(request!(CancelOperationRequest, args, id))
                .await?
        }
        "watch" => {
            let request = request!(WatchOperationRequest, args, id);
            let mut changes = operations.watch_operation(request).await?.into_inner();
            let mut told = Vec::new();
            while let Some(change) = changes.message().await? {
                told.push(change);
            }
            return Ok(each(told, operation));
        }
        "list" => {
            let request = request!(ListOperationsRequest, args, state, kind, name);
            let listed = all_pages!(operations.list_operations(request).operations);
            return Ok(each(listed, operation));
        }
        _ => return Err(unknown(member)),
    };
    Ok(operation(response.into_inner()))
}

fn operation(operation: Operation) -> Value {
    let failure = operation
        .failure
        .map(|failure| fields!(failure, code, message, reason));
    fields!(operation, id, kind, name, state, owner, stack_id, priority, attempts;
        "input": parsed(&operation.input_json), "output": parsed(&operation.output_json),
        "failure": failure)
}
