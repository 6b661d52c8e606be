//! Calling tools, listing them, and running workflows.

use std::time::Duration;

use serde::{Serialize, de::DeserializeOwned};
use tokio::sync::broadcast::{self, error::RecvError};
use tonic::{Code, Streaming};

use crate::client::all_pages;
use crate::proto::run_workflow_request::Workflow;
use crate::proto::run_workflow_response::Event;
use crate::proto::{
    self, CallToolRequest, ListToolsRequest, Payload, Progress, RunWorkflowRequest, ToolsChanged,
    WatchToolsRequest, WorkflowSource,
};
use crate::{Client, Error, json, payload};

/// A caller that falls further behind than this misses the oldest reports.
const PROGRESS_BACKLOG: usize = 256;
/// The broker words a missed timeout best. This end steps in only when the broker is silent.
const TIMEOUT_GRACE: Duration = Duration::from_secs(1);
/// It is not JSON, so a broker that knows no `Payload` refuses the call, and quotes this.
const NEEDS_NEWER_BROKER: &str = "Upgrade the broker";

/// What may be chosen for one call of a tool.
#[derive(Default)]
#[must_use]
pub struct CallOptions<'a> {
    timeout: Option<Duration>,
    thinking_mode: Option<String>,
    traceparent: String,
    on_progress: Option<Box<dyn FnMut(Progress) + Send + 'a>>,
}

impl<'a> CallOptions<'a> {
    /// Has the broker end the call after this long.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = Some(timeout);
        self
    }

    /// Is passed on to the tool.
    pub fn thinking_mode(mut self, mode: impl Into<String>) -> Self {
        self.thinking_mode = Some(mode.into());
        self
    }

    /// The W3C trace context to continue; by default, that of the call being handled.
    pub fn traceparent(mut self, traceparent: impl Into<String>) -> Self {
        self.traceparent = traceparent.into();
        self
    }

    /// Hears the call's progress, in the calling task and before the call returns.
    pub fn on_progress(mut self, listener: impl FnMut(Progress) + Send + 'a) -> Self {
        self.on_progress = Some(Box::new(listener));
        self
    }
}

impl Client {
    /// Calls a tool. `()` is an empty input. Dropping the future cancels the tool's handler.
    ///
    /// Calls from all tasks share one batched stream. A plugin needs the permission `tools.call`.
    pub async fn call_tool<Out: DeserializeOwned>(
        &self,
        tool: &str,
        input: impl Serialize,
    ) -> Result<Out, Error> {
        self.call_tool_with(tool, input, CallOptions::default())
            .await
    }

    pub async fn call_tool_with<Out: DeserializeOwned>(
        &self,
        tool: &str,
        input: impl Serialize,
        options: CallOptions<'_>,
    ) -> Result<Out, Error> {
        let input = json::encode_input(&input, true)?;
        let output = self.send(tool, input, true, options).await?;
        json::decode_output(tool, &output)
    }

    /// Calls a tool with JSON text in and out, both of which pass unchanged.
    pub async fn call_json(
        &self,
        tool: &str,
        input_json: impl Into<String>,
        options: CallOptions<'_>,
    ) -> Result<String, Error> {
        let input = payload::of_text(input_json.into());
        Ok(self.send(tool, input, false, options).await?.json)
    }

    async fn send(
        &self,
        tool: &str,
        input: Payload,
        accepts_binary: bool,
        options: CallOptions<'_>,
    ) -> Result<Payload, Error> {
        if options.timeout.is_some_and(|timeout| timeout.is_zero()) {
            return Err(Error::new(
                Code::InvalidArgument,
                "The timeout must be above 0",
            ));
        }
        let (input_json, input) = match input.binary_values.is_empty() {
            true => (input.json, None),
            false => (NEEDS_NEWER_BROKER.into(), Some(input)),
        };
        let request = CallToolRequest {
            tool: tool.into(),
            input_json,
            input,
            accepts_binary,
            stack_id: self.stack_id.clone(),
            timeout_ms: options.timeout.map(milliseconds),
            thinking_mode: options.thinking_mode,
            parent_call_id: self.call_id().into(),
            traceparent: options.traceparent,
        };
        let answer = async {
            let Some(mut listener) = options.on_progress else {
                return self.pipeline.start(self, request, None).answer().await;
            };
            let (sender, mut reports) = broadcast::channel(PROGRESS_BACKLOG);
            let mut call = self.pipeline.start(self, request, Some(sender));
            // The sender is dropped with the answer, and the reports before it are still received.
            loop {
                match reports.recv().await {
                    Ok(report) => listener(report),
                    Err(RecvError::Lagged(_)) => {}
                    Err(RecvError::Closed) => return call.answer().await,
                }
            }
        };
        let Some(timeout) = options.timeout else {
            return answer.await;
        };
        let answer = tokio::time::timeout(timeout.saturating_add(TIMEOUT_GRACE), answer).await;
        answer.unwrap_or_else(|_| {
            let message = format!("The broker did not answer within {timeout:?}");
            let mut error = Error::new(Code::DeadlineExceeded, message);
            error.may_have_run = true;
            Err(error)
        })
    }

    /// The tools that this caller may use, ordered by id.
    pub async fn list_tools(&self, category: Option<&str>) -> Result<Vec<proto::Tool>, Error> {
        let request = ListToolsRequest {
            category: category.unwrap_or_default().into(),
            ..Default::default()
        };
        all_pages!(self.tool_service(), list_tools(request).tools)
    }

    /// Follows that list as it changes.
    pub async fn watch_tools(&self, category: Option<&str>) -> Result<ToolWatch, Error> {
        let notices = self
            .tool_service()
            .watch_tools(WatchToolsRequest::default())
            .await?;
        Ok(ToolWatch {
            client: self.clone(),
            category: category.map(String::from),
            notices: notices.into_inner(),
        })
    }

    /// Runs an added workflow to its end, and gives its output or its failure. The run is an operation,
    /// which goes on if the future is dropped.
    pub async fn run_workflow<Out: DeserializeOwned>(
        &self,
        name: &str,
        input: impl Serialize,
    ) -> Result<Out, Error> {
        self.run_to_end(Workflow::Name(name.into()), input).await
    }

    /// The same for the text of a workflow, which need not have been added.
    pub async fn run_workflow_yaml<Out: DeserializeOwned>(
        &self,
        yaml: &str,
        input: impl Serialize,
    ) -> Result<Out, Error> {
        let source = WorkflowSource {
            yaml: yaml.into(),
            ..Default::default()
        };
        self.run_to_end(Workflow::Source(source), input).await
    }

    async fn run_to_end<Out: DeserializeOwned>(
        &self,
        workflow: Workflow,
        input: impl Serialize,
    ) -> Result<Out, Error> {
        let request = RunWorkflowRequest {
            workflow: Some(workflow),
            input_json: json::encode_input(&input, false)?.json,
            stack_id: self.stack_id.clone(),
        };
        let mut events = self
            .workflow_service()
            .run_workflow(request)
            .await?
            .into_inner();
        while let Some(response) = events.message().await? {
            if let Some(Event::Ended(run)) = response.event {
                return match run.failure {
                    _ if run.state == "succeeded" => {
                        json::decode_output(&run.name, &payload::of_text(run.output_json))
                    }
                    Some(failure) => Err(failure.into()),
                    None => Err(Error::new(
                        Code::Unknown,
                        format!("The run ended as {}", run.state),
                    )),
                };
            }
        }
        let message = "The broker did not say how the run ended";
        let mut error = Error::new(Code::Unavailable, message);
        error.may_have_run = true;
        Err(error)
    }
}

/// The tools that a caller may use, as they change.
pub struct ToolWatch {
    client: Client,
    category: Option<String>,
    notices: Streaming<ToolsChanged>,
}

impl ToolWatch {
    /// The list at once, and from then on after each change. `None` once the broker has ended the watch.
    pub async fn next(&mut self) -> Result<Option<Vec<proto::Tool>>, Error> {
        if self.notices.message().await?.is_none() {
            return Ok(None);
        }
        self.client
            .list_tools(self.category.as_deref())
            .await
            .map(Some)
    }
}

/// Rounds up, into the range that the protocol's timeouts have.
pub(crate) fn milliseconds(duration: Duration) -> u32 {
    duration
        .as_nanos()
        .div_ceil(1_000_000)
        .clamp(1, u32::MAX.into()) as u32
}
