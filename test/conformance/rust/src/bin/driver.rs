//! The client driver in Rust.

use std::collections::HashMap;
use std::io;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use conformance::{Args, invoke};
use serde_json::{Value, json};
use tenon_sdk::proto::Progress;
use tenon_sdk::{CallOptions, Client, Code, Error, HandlerResult};
use tokio::sync::oneshot;

/// Dropping a request's entry cancels it.
type Open = Arc<Mutex<HashMap<u64, oneshot::Sender<()>>>>;

fn main() -> HandlerResult {
    let runtime = tokio::runtime::Runtime::new()?;
    let client = runtime.block_on(Client::connect())?;
    let open = Open::default();
    for line in io::stdin().lines() {
        let request = Args(serde_json::from_str(&line?)?);
        let id: u64 = request.get("id");
        let (cancel, cancelled) = oneshot::channel();
        open.lock().unwrap().insert(id, cancel);
        let (client, open) = (client.clone(), open.clone());
        runtime.spawn(async move {
            let outcome = tokio::select! {
                outcome = run(&client, &request, &open) => outcome,
                _ = cancelled => Err(dropped()),
            };
            open.lock().unwrap().remove(&id);
            match outcome {
                Ok(value) => println!("{}", json!({ "id": id, "value": value })),
                Err(error) => println!("{}", json!({ "id": id, "error": describe(error) })),
            }
        });
    }
    Ok(())
}

async fn run(client: &Client, request: &Args, open: &Open) -> Result<Value, Error> {
    match request.text("op") {
        "call" => call(client, request).await.map(Value::String),
        "cancel" => {
            open.lock().unwrap().remove(&request.get("target"));
            Ok(Value::Null)
        }
        "invoke" => invoke(client, request.text("member"), &Args(request.get("args"))).await,
        "await_tool" => {
            let mut watch = client.watch_tools(None).await?;
            while let Some(tools) = watch.next().await? {
                if tools.iter().any(|tool| tool.id == request.text("tool")) {
                    return Ok(Value::Null);
                }
            }
            Err(Error::new(Code::Unavailable, "The watch ended"))
        }
        op => Err(Error::new(
            Code::Unimplemented,
            format!("There is no op {op}"),
        )),
    }
}

async fn call(client: &Client, request: &Args) -> Result<String, Error> {
    let mut options = CallOptions::default();
    if let Some(timeout_ms) = request.get("timeout_ms") {
        options = options.timeout(Duration::from_millis(timeout_ms));
    }
    if let Some(mode) = request.optional("thinking_mode") {
        options = options.thinking_mode(mode);
    }
    if let Some(traceparent) = request.optional("traceparent") {
        options = options.traceparent(traceparent);
    }
    if request.get("progress") {
        options = options.on_progress(
            |Progress {
                 done,
                 total,
                 message,
             }| {
                let progress = json!({ "done": done, "total": total, "message": message });
                println!("{}", json!({ "id": request.0["id"], "progress": progress }));
            },
        );
    }
    let client = match request.optional("stack_id") {
        Some(id) => client.on_stack(id),
        None => client.clone(),
    };
    let (tool, input_json) = (request.text("tool"), request.text("input_json"));
    client.call_json(tool, input_json, options).await
}

/// In Rust a call is cancelled by dropping its future, which leaves no error to report.
fn dropped() -> Error {
    let mut error = Error::new(Code::Cancelled, "The call was dropped");
    error.may_have_run = true;
    error
}

fn describe(error: Error) -> Value {
    let violations = error.violations.iter();
    let violations = violations.map(|each| json!({ "path": each.path, "message": each.message }));
    json!({
        "code": error.code as i32,
        "message": error.message,
        "reason": error.reason,
        "may_have_run": error.may_have_run,
        "violations": violations.collect::<Value>(),
        "details_json": error.details_json,
    })
}
