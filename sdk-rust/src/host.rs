//! What a handler is given. Each of these derefs to the one before it, and the first to a [`Client`].

use std::fmt::Display;
use std::ops::Deref;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use serde::de::DeserializeOwned;
use tonic::Code;

use crate::error::shortened;
use crate::lifecycle::ActivePlugin;
use crate::proto::{CommandOutput, Progress, ServiceKind, ToolExecutionContext};
use crate::request::{self, Request};
use crate::{Client, Error, Tool, json};

const OUTPUT_CHUNK_BYTES: usize = 64 << 10;

/// The broker as a plugin sees it. It stays current, so the one given at activation can be kept.
#[derive(Clone)]
pub struct Host {
    plugin: Arc<ActivePlugin>,
    /// The call that its requests are made for.
    call: Option<Arc<CallScope>>,
}

struct CallScope {
    context: ToolExecutionContext,
    /// Made on first use, since many calls ask nothing of the broker.
    client: OnceLock<Client>,
}

impl Host {
    pub(crate) fn new(plugin: &Arc<ActivePlugin>) -> Self {
        Self {
            plugin: plugin.clone(),
            call: None,
        }
    }

    /// Identifies the broker.
    pub fn core_id(&self) -> String {
        self.plugin.context().core_id.clone()
    }

    /// The name that the broker launched the plugin under.
    pub fn plugin_name(&self) -> String {
        self.plugin.context().plugin_name.clone()
    }

    pub fn active_stack_id(&self) -> Option<String> {
        self.plugin.context().active_stack_id.clone()
    }

    /// A folder that exists, belongs to this plugin and outlives it.
    pub fn data_dir(&self) -> PathBuf {
        PathBuf::from(&self.plugin.context().data_dir)
    }

    /// The plugin's configuration as it is now.
    pub fn config<T: DeserializeOwned>(&self) -> Result<T, Error> {
        read("The plugin's config", &self.plugin.context().config_json)
    }

    /// The broker's settings for all tools.
    pub fn settings<T: DeserializeOwned>(&self) -> Result<T, Error> {
        read(
            "The broker's settings",
            &self.plugin.context().settings_json,
        )
    }

    /// One of the plugin's secrets. Keep it in memory only.
    pub fn secret(&self, key: &str) -> Option<String> {
        self.plugin.context().secrets.get(key).cloned()
    }

    /// Whether the broker offers the service. [`ServiceKind::Llm`] needs a configured model.
    pub fn has_service(&self, service: ServiceKind) -> bool {
        self.plugin.context().services.contains(&service.into())
    }

    /// Writes a line to the plugin's log. Unlike `eprintln!`, it does not panic once the broker has died.
    pub fn log(&self, line: impl Display) {
        request::log(line);
    }

    /// Replaces all of the plugin's tools, during activation or at any time after.
    pub fn set_tools(&self, tools: impl IntoIterator<Item = Tool>) {
        self.plugin.set_tools(tools.into_iter().collect());
    }

    /// Completes just before the plugin is deactivated, which is when background work should end.
    pub async fn stopping(&self) {
        self.plugin.lifetime.cancelled().await;
    }
}

impl Deref for Host {
    type Target = Client;

    fn deref(&self) -> &Client {
        let shared = &self.plugin.client;
        match self.call.as_deref() {
            Some(CallScope { context, client }) => {
                client.get_or_init(|| shared.for_call(&context.call_id))
            }
            None => shared,
        }
    }
}

/// One run of a tool, a command or the load hook. What it asks of the broker has that run's stack and
/// deadline, and fails once the run has ended.
#[derive(Clone)]
pub struct Call {
    host: Host,
    scope: Arc<CallScope>,
    request: Arc<Request>,
    reads_workflow_state: bool,
}

impl Call {
    pub(crate) fn new(
        plugin: &Arc<ActivePlugin>,
        request: &Arc<Request>,
        context: Option<ToolExecutionContext>,
        reads_workflow_state: bool,
    ) -> Self {
        let scope = Arc::new(CallScope {
            context: context.unwrap_or_default(),
            client: OnceLock::new(),
        });
        Self {
            host: Host {
                plugin: plugin.clone(),
                call: Some(scope.clone()),
            },
            scope,
            request: request.clone(),
            reads_workflow_state,
        }
    }

    /// `operator`, `client:<name>` or `plugin:<name>`.
    pub fn caller(&self) -> &str {
        &self.scope.context.caller
    }

    /// The stack that the call works on.
    pub fn stack_id(&self) -> Option<&str> {
        self.scope.context.stack_id.as_deref()
    }

    pub fn thinking_mode(&self) -> Option<&str> {
        self.scope.context.thinking_mode.as_deref()
    }

    /// The time that was left when the broker sent the call, if it has a deadline.
    pub fn timeout(&self) -> Option<Duration> {
        let timeout = Duration::from_millis(self.scope.context.timeout_ms.into());
        (!timeout.is_zero()).then_some(timeout)
    }

    /// The W3C trace context, when tracing is on.
    pub fn traceparent(&self) -> Option<&str> {
        Some(self.scope.context.traceparent.as_str()).filter(|text| !text.is_empty())
    }

    /// Whether the broker offers the service to this call.
    pub fn has_service(&self, service: ServiceKind) -> bool {
        self.scope.context.services.contains(&service.into())
    }

    /// The outputs of earlier workflow steps, as an object by step id.
    pub fn workflow_state<T: DeserializeOwned>(&self) -> Result<T, Error> {
        if !self.reads_workflow_state {
            let message = "To read the workflow state, add .reads_workflow_state() to the tool";
            return Err(Error::new(Code::FailedPrecondition, message));
        }
        read(
            "The workflow state",
            &self.scope.context.workflow_state_json,
        )
    }

    /// Tells the caller how far the call has come. It is cheap enough for any loop, on any thread: reports
    /// that come too fast are merged into the latest.
    pub fn progress(&self, done: f64, total: Option<f64>, message: impl Into<String>) {
        let message = shortened(message.into());
        self.request.progress(Progress {
            done,
            total,
            message,
        });
    }

    /// Whether the call was cancelled, ran out of time or has ended. The handler's own future is dropped
    /// then, so this is for work on other tasks and threads.
    pub fn is_cancelled(&self) -> bool {
        self.request.cancellation.is_cancelled()
    }

    /// Completes when [`Call::is_cancelled`] becomes true. A handler that waits here gets to run on, as far
    /// as its next wait.
    pub async fn cancelled(&self) {
        self.request.cancellation.cancelled().await;
    }
}

impl Deref for Call {
    type Target = Host;

    fn deref(&self) -> &Host {
        &self.host
    }
}

/// One run of a plugin's command.
#[derive(Clone)]
pub struct CommandCall {
    pub(crate) call: Call,
    /// What followed the command's name, `--help` included.
    pub args: Vec<String>,
    /// Where the user ran the command.
    pub working_directory: PathBuf,
}

impl CommandCall {
    /// Writes to the user's standard output, no faster than it is read. It fails once the command is
    /// cancelled.
    pub async fn stdout(&self, data: impl AsRef<[u8]>) -> Result<(), Error> {
        for chunk in data.as_ref().chunks(OUTPUT_CHUNK_BYTES) {
            let (stdout, stderr) = (chunk.to_vec(), Vec::new());
            self.request.write(CommandOutput { stdout, stderr }).await?;
        }
        Ok(())
    }

    /// Writes to the user's standard error, as [`CommandCall::stdout`] does to standard output.
    pub async fn stderr(&self, data: impl AsRef<[u8]>) -> Result<(), Error> {
        for chunk in data.as_ref().chunks(OUTPUT_CHUNK_BYTES) {
            let (stdout, stderr) = (Vec::new(), chunk.to_vec());
            self.request.write(CommandOutput { stdout, stderr }).await?;
        }
        Ok(())
    }
}

impl Deref for CommandCall {
    type Target = Call;

    fn deref(&self) -> &Call {
        &self.call
    }
}

fn read<T: DeserializeOwned>(what: &str, text: &str) -> Result<T, Error> {
    json::decode(text).map_err(|fault| {
        let summary = format!("{what} cannot be read as the type asked for");
        fault.into_error(Code::FailedPrecondition, &summary)
    })
}
