//! The echo tool as a Tenon plugin in Rust.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tenon_sdk::{Binary, Call, HandlerResult, Plugin, Tool};

#[derive(Serialize, Deserialize, JsonSchema)]
struct Item {
    id: u32,
    tags: Vec<String>,
    text: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Bytes {
    data: Binary,
}

async fn echo<Value>(_: Call, input: Value) -> HandlerResult<Value> {
    Ok(input)
}

fn main() {
    Plugin::new("rust", "1.0.0")
        .tool(Tool::new("echo", echo::<Item>).description("Give back the input"))
        .tool(Tool::new("binary", echo::<Bytes>).description("Give back the bytes"))
        .serve()
}
