//! The reference plugin in Rust.

mod tools;

use std::fs;
use std::io::ErrorKind;
use std::sync::{LazyLock, Mutex, MutexGuard};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tenon_sdk::proto::Raw;
use tenon_sdk::{CommandCall, HandlerResult, Health, Host, Plugin};

#[derive(Default, Serialize)]
struct State {
    #[serde(flatten)]
    saved: Saved,
    context_changes: u32,
    cancelled: Vec<String>,
}

#[derive(Default, Serialize, Deserialize)]
struct Saved {
    activations: u32,
    deactivations: u32,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Config {
    refuse: bool,
    sick: Option<String>,
}

fn state() -> MutexGuard<'static, State> {
    static STATE: LazyLock<Mutex<State>> = LazyLock::new(Mutex::default);
    STATE.lock().unwrap()
}

fn main() {
    Plugin::new("reference", "1.2.3")
        .description("The reference plugin")
        .capability("conformance")
        .max_concurrency(16)
        .tools(tools::all())
        .command("say", "Print the arguments", say)
        .on_activate(activate)
        .on_deactivate(deactivate)
        .on_context_change(|_| async {
            state().context_changes += 1;
            Ok(())
        })
        .on_health_check(health)
        .on_status(status)
        .on_load(|call, _| async move {
            Ok(json!({ "motto": "Hold fast", "stack_id": call.stack_id() }))
        })
        .serve()
}

async fn activate(host: Host) -> HandlerResult {
    if host.config::<Config>()?.refuse {
        return Err("told to refuse".into());
    }
    let mut saved: Saved = match fs::read(host.data_dir().join("state.json")) {
        Err(error) if error.kind() == ErrorKind::NotFound => Saved::default(),
        text => serde_json::from_slice(&text?)?,
    };
    saved.activations += 1;
    state().saved = saved;
    Ok(())
}

async fn deactivate(host: Host) -> HandlerResult {
    state().saved.deactivations += 1;
    let text = serde_json::to_string(&state().saved)?;
    fs::write(host.data_dir().join("state.json"), text)?;
    let content = "deactivated".into();
    host.remember(Raw { content }).await?;
    Ok(())
}

async fn health(host: Host) -> HandlerResult<Health> {
    Ok(match host.config::<Config>()?.sick {
        Some(message) => Health::unhealthy(message).with_details(json!({ "sick": true })),
        None => Health::healthy(),
    })
}

async fn status(_: Host, status: Value) -> HandlerResult<Value> {
    Ok(json!({ "activations": state().saved.activations, "core_id": status["core_id"] }))
}

async fn say(command: CommandCall) -> HandlerResult<u8> {
    if command.args.first().is_some_and(|first| first == "crash") {
        panic!("command crashed");
    }
    command.stdout(command.args.join("|") + "\n").await?;
    let directory = command.working_directory.display().to_string();
    command.stderr(directory).await?;
    Ok(command.args.len().try_into()?)
}
