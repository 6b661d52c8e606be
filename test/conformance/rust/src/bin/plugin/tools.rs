//! The reference plugin's tools.

use std::collections::BTreeMap;
use std::future::pending;
use std::path::PathBuf;
use std::thread;
use std::time::Duration;

use conformance::Args;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tenon_sdk::proto::ServiceKind;
use tenon_sdk::{Binary, Call, Code, Content, Error, HandlerResult, Tool};

use crate::state;

const BYTES: [u8; 3] = [1, 2, 3];

pub fn all() -> Vec<Tool> {
    vec![
        Tool::new("greet", greet)
            .title("Greeter")
            .description("Greet someone.")
            .category("manners")
            .read_only()
            .idempotent()
            .examples([json!({ "name": "Ada" })]),
        Tool::new("add", |_, Terms { a, b }| async move { Ok(a + b) }),
        Tool::new("split", split),
        Tool::new("nothing", |_, ()| async { Ok(()) }),
        Tool::new("echo", |_, input: Box<RawValue>| async { Ok(input) }),
        Tool::new("repeat", repeat),
        Tool::new("reverse", reverse),
        Tool::new("bundle", |_, input: Bundle| async { Ok(input) }),
        Tool::new("picture", |_, ()| async {
            Ok(Content::image(BYTES, "image/png"))
        }),
        Tool::new("attachment", |_, ()| async {
            Ok(Content::file(
                BYTES,
                "my data.bin",
                "application/octet-stream",
            ))
        }),
        Tool::new("fail", fail),
        Tool::new("crash", crash),
        Tool::new("misreport", |_, ()| async { Ok(json!({})) })
            .output_schema(json!({ "type": "object", "required": ["n"] })),
        Tool::new("count", count),
        Tool::new("wait", wait),
        Tool::new("block", block),
        Tool::new("hurry", |_, ()| pending::<HandlerResult>()).timeout(Duration::from_millis(200)),
        Tool::new("state", |_, ()| async { Ok(json!(*state())) }),
        Tool::new("context", context),
        Tool::new("offer", offer),
        Tool::new("invoke", invoke),
    ]
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Text {
    text: String,
}

#[derive(Deserialize, JsonSchema)]
struct Greeting {
    name: String,
    #[serde(default = "hello")]
    greeting: String,
    #[serde(default = "once")]
    times: usize,
    #[expect(dead_code, reason = "It is there for the schema")]
    tags: Option<Vec<String>>,
}

fn hello() -> String {
    "Hello".into()
}

fn once() -> usize {
    1
}

async fn greet(_: Call, input: Greeting) -> HandlerResult<Text> {
    let text = vec![format!("{}, {}!", input.greeting, input.name); input.times].join(" ");
    Ok(Text { text })
}

#[derive(Deserialize, JsonSchema)]
struct Terms {
    a: i64,
    b: i64,
}

async fn split(_: Call, input: Text) -> HandlerResult<Vec<String>> {
    Ok(input.text.split(' ').map(String::from).collect())
}

#[derive(Deserialize, JsonSchema)]
struct Repetition {
    text: String,
    times: usize,
}

async fn repeat(_: Call, input: Repetition) -> HandlerResult<Text> {
    let text = input.text.repeat(input.times);
    Ok(Text { text })
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Data {
    data: Binary,
}

async fn reverse(_: Call, mut input: Data) -> HandlerResult<Data> {
    input.data.0.reverse();
    Ok(input)
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Bundle {
    parts: Vec<Part>,
    extras: BTreeMap<String, Binary>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Part {
    name: String,
    data: Binary,
}

#[derive(Deserialize, JsonSchema)]
struct Chosen {
    code: i32,
    message: String,
}

async fn fail(_: Call, input: Chosen) -> HandlerResult {
    let error = Error::new(Code::from_i32(input.code), input.message)
        .with_violation("/code", "chosen")
        .with_details(json!({ "chosen": true }));
    Err(error.into())
}

#[derive(Deserialize, JsonSchema)]
struct Message {
    message: String,
}

async fn crash(_: Call, input: Message) -> HandlerResult {
    panic!("{}", input.message)
}

#[derive(Deserialize, JsonSchema)]
struct Target {
    to: u32,
}

async fn count(call: Call, Target { to }: Target) -> HandlerResult<Value> {
    for i in 1..=to {
        call.progress(i.into(), Some(to.into()), format!("step {i}"));
    }
    Ok(json!({ "counted": to }))
}

#[derive(Deserialize, JsonSchema)]
struct Key {
    key: String,
}

async fn wait(call: Call, input: Key) -> HandlerResult {
    call.progress(0.0, None, "waiting");
    call.cancelled().await;
    state().cancelled.push(input.key);
    Ok(())
}

#[derive(Deserialize, JsonSchema)]
struct File {
    path: PathBuf,
}

async fn block(call: Call, input: File) -> HandlerResult<Value> {
    tokio::task::spawn_blocking(move || {
        call.progress(0.0, None, "blocking");
        while !input.path.exists() {
            thread::sleep(Duration::from_millis(10));
        }
    })
    .await?;
    Ok(json!({}))
}

#[derive(Deserialize, JsonSchema)]
struct OptionalKey {
    #[serde(default)]
    key: String,
}

async fn context(call: Call, OptionalKey { key }: OptionalKey) -> HandlerResult<Value> {
    let config: Value = call.config()?;
    Ok(json!({
        "core_id": call.core_id(),
        "plugin_name": call.plugin_name(),
        "data_dir": call.data_dir(),
        "active_stack_id": call.active_stack_id(),
        "settings": call.settings::<Value>()?,
        "caller": call.caller(),
        "stack_id": call.stack_id(),
        "thinking_mode": call.thinking_mode(),
        "timeout_ms": call.timeout().map(|timeout| timeout.as_millis()),
        "traceparent": call.traceparent(),
        "config": config.get(&key).unwrap_or(&json!("unset")),
        "secret": call.secret(&key),
        "has_llm": call.has_service(ServiceKind::Llm),
    }))
}

#[derive(Deserialize, JsonSchema)]
struct Name {
    name: String,
}

async fn offer(call: Call, Name { name }: Name) -> HandlerResult<Value> {
    let output = json!({ "offered": name });
    let offered = Tool::new(name, move |_, ()| std::future::ready(Ok(output.clone())));
    call.set_tools(all().into_iter().chain([offered]));
    Ok(json!({}))
}

#[derive(Deserialize, JsonSchema)]
struct Invocation {
    member: String,
    args: Option<Value>,
}

async fn invoke(call: Call, input: Invocation) -> HandlerResult<Value> {
    let args = Args(input.args.unwrap_or_default());
    Ok(json!({ "value": conformance::invoke(&call, &input.member, &args).await? }))
}
