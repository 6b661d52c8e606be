//! The __NAME__ plugin for Tenon.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tenon_sdk::{Call, HandlerResult, Plugin, Tool};

#[derive(Deserialize, JsonSchema)]
struct GreetInput {
    /// Who to greet
    name: String,
}

#[derive(Serialize, JsonSchema)]
struct GreetOutput {
    greeting: String,
}

async fn greet(_call: Call, input: GreetInput) -> HandlerResult<GreetOutput> {
    let greeting = format!("Hello, {}!", input.name);
    Ok(GreetOutput { greeting })
}

fn main() {
    let greet = Tool::new("greet", greet)
        .description("Greet someone by name")
        .examples([json!({ "name": "Ada" })])
        .read_only();
    Plugin::new("__NAME__", "0.1.0").tool(greet).serve()
}
