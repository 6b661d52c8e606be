//! A plugin for what the conformance cases do not reach. It takes the place of a scaffold's `src/main.rs`.

use std::{env, fs};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tenon_sdk::{Binary, Call, CommandCall, Content, HandlerResult, Host, Plugin, Tool};
use tokio::sync::Notify;

static INTERRUPTED: Notify = Notify::const_new();

#[derive(Deserialize)]
struct Config {
    shade: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Tree {
    children: Vec<Tree>,
}

#[derive(Serialize, JsonSchema)]
struct Chart {
    mean: f64,
    #[serde(flatten)]
    picture: Content,
}

#[derive(Deserialize, JsonSchema)]
struct Numbers {
    numbers: Vec<f64>,
}

#[derive(Deserialize, JsonSchema)]
struct Zeros {
    count: usize,
    length: usize,
}

async fn zeros(_: Call, Zeros { count, length }: Zeros) -> HandlerResult<Vec<Binary>> {
    Ok(vec![Binary(vec![0; length]); count])
}

async fn activate(host: Host) -> HandlerResult {
    host.log(format_args!("shade {}", host.config::<Config>()?.shade));
    Ok(())
}

async fn deactivate(host: Host) -> HandlerResult {
    Ok(fs::write(host.data_dir().join("saved"), "")?)
}

async fn inspect(call: Call, (): ()) -> HandlerResult<Value> {
    Ok(json!({
        "secret": call.secret("key"),
        "has_token": env::var("TENON_TOKEN").is_ok(),
        "saved": call.data_dir().join("saved").exists(),
    }))
}

async fn chart(_: Call, Numbers { numbers }: Numbers) -> HandlerResult<Chart> {
    Ok(Chart {
        mean: numbers.iter().sum::<f64>() / numbers.len() as f64,
        picture: Content::image([1, 2, 3], "image/png"),
    })
}

async fn listen(command: CommandCall) -> HandlerResult<u8> {
    struct Server;
    impl Drop for Server {
        fn drop(&mut self) {
            INTERRUPTED.notify_one();
        }
    }
    let _server = Server;
    command.stdout("listening").await?;
    std::future::pending().await
}

async fn flood(command: CommandCall) -> HandlerResult<u8> {
    command.stdout("本".repeat(1_000_000)).await?;
    Ok(3)
}

fn main() {
    Plugin::new("words", "0.1.0")
        .on_activate(activate)
        .on_deactivate(deactivate)
        .tool(Tool::new("inspect", inspect))
        .tool(Tool::new("chart", chart))
        .tool(Tool::new("zeros", zeros))
        .tool(Tool::new("prune", |_, tree: Tree| async {
            Ok(tree.children)
        }))
        .tool(Tool::new("bare", |_, text: String| async { Ok(text) }))
        .tool(Tool::new("interrupted", |_, ()| async {
            INTERRUPTED.notified().await;
            Ok(true)
        }))
        .command("listen", "Run until interrupted", listen)
        .command("flood", "Write many chunks", flood)
        .serve()
}
