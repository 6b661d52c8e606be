//! A plugin from its activation on. It runs the author's code for each request.

use std::collections::hash_map::{Entry, HashMap};
use std::sync::{Arc, Mutex};

use serde_json::Value;
use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::CancellationToken;
use tonic::Code;

use crate::batch::SendQueue;
use crate::error::shortened;
use crate::plugin::Hook;
use crate::proto::broker_message::Body;
use crate::proto::plugin_message::Body as Answer;
use crate::proto::{
    Execute, Payload, PluginContext, PluginHealth, PluginMessage, Registration, RunCommand,
};
use crate::request::{Request, cancelled, log, run_handler};
use crate::tool::HandlerFuture;
use crate::{
    Call, Client, CommandCall, Error, HandlerResult, Health, Host, Plugin, Tool, json, lock,
    payload,
};

pub struct ActivePlugin {
    plugin: Arc<Plugin>,
    pub client: Client,
    queue: SendQueue<PluginMessage>,
    context: Mutex<Arc<PluginContext>>,
    /// Cancelled just before deactivation.
    pub lifetime: CancellationToken,
    steps: mpsc::UnboundedSender<Step>,
    tools: Mutex<Tools>,
}

/// What follows activation. One task takes these in turn, so that no two lifecycle hooks overlap.
enum Step {
    ContextChanged,
    Deactivate(oneshot::Sender<Result<(), Error>>),
}

#[derive(Default)]
struct Tools {
    by_id: HashMap<String, Arc<Tool>>,
    registration: Registration,
    /// Whether the broker has had its first list, and so has to be told of a change.
    registered: bool,
}

impl ActivePlugin {
    pub fn start(
        plugin: Arc<Plugin>,
        client: Client,
        queue: SendQueue<PluginMessage>,
        context: PluginContext,
        activation: Arc<Request>,
    ) -> Arc<Self> {
        let (steps, queued) = mpsc::unbounded_channel();
        let active = Arc::new(Self {
            plugin,
            client,
            queue,
            context: Mutex::new(Arc::new(context)),
            lifetime: CancellationToken::new(),
            steps,
            tools: Mutex::default(),
        });
        tokio::spawn(active.clone().live(activation, queued));
        active
    }

    async fn live(
        self: Arc<Self>,
        activation: Arc<Request>,
        mut steps: mpsc::UnboundedReceiver<Step>,
    ) {
        let hooks = &self.plugin.hooks;
        self.set_tools(self.plugin.tools.clone());
        if let Err(error) = self.run_hook(&hooks.activate, &self.lifetime).await {
            log(format_args!("activate: {error}"));
            return activation.answer(Err(error));
        }
        {
            // Under the lock, no change of tools can slip between the list and its sending.
            let mut tools = lock(&self.tools);
            activation.answer(Ok(Answer::Registration(tools.registration.clone())));
            tools.registered = true;
        }
        while let Some(step) = steps.recv().await {
            match step {
                Step::ContextChanged if self.lifetime.is_cancelled() => {}
                Step::ContextChanged => {
                    if let Err(error) = self.run_hook(&hooks.context_change, &self.lifetime).await {
                        log(format_args!("context_changed: {error}"));
                    }
                }
                Step::Deactivate(done) => {
                    let never = CancellationToken::new();
                    let _ = done.send(self.run_hook(&hooks.deactivate, &never).await);
                    return;
                }
            }
        }
    }

    async fn run_hook(
        self: &Arc<Self>,
        hook: &Option<Hook<Host>>,
        cancellation: &CancellationToken,
    ) -> Result<(), Error> {
        let Some(hook) = hook else { return Ok(()) };
        run_handler(cancellation, async { hook(Host::new(self)).await }).await
    }

    /// Runs the hook once, however often it is asked for, and only after a successful activation.
    pub async fn deactivate(&self) -> Result<(), Error> {
        self.lifetime.cancel();
        let (done, outcome) = oneshot::channel();
        let _ = self.steps.send(Step::Deactivate(done));
        outcome.await.unwrap_or(Ok(()))
    }

    pub fn context(&self) -> Arc<PluginContext> {
        lock(&self.context).clone()
    }

    /// Takes effect at once, for the requests that follow it.
    pub fn change_context(&self, context: PluginContext) {
        *lock(&self.context) = Arc::new(context);
        let _ = self.steps.send(Step::ContextChanged);
    }

    pub fn set_tools(&self, offered: Vec<Tool>) {
        let commands = self.plugin.commands.iter();
        let mut registration = Registration {
            tools: Vec::new(),
            commands: commands.map(|(command, _)| command.clone()).collect(),
            max_concurrency: self.plugin.max_concurrency,
        };
        let mut by_id = HashMap::new();
        for tool in offered {
            let id = self.tool_id(&tool.definition.namespace, &tool.definition.name);
            let fault = match by_id.entry(id.clone()) {
                Entry::Occupied(_) => "another tool has the same id",
                Entry::Vacant(_) if !tool.takes_object => "its input must be a struct, a map or ()",
                Entry::Vacant(entry) => {
                    registration.tools.push(tool.definition.clone());
                    entry.insert(Arc::new(tool));
                    continue;
                }
            };
            log(format_args!("The tool {id} is left out: {fault}"));
        }

        let mut tools = lock(&self.tools);
        // The old tools end up in `by_id`, and so are dropped after the lock is released.
        std::mem::swap(&mut tools.by_id, &mut by_id);
        tools.registration = registration;
        if tools.registered && !self.lifetime.is_cancelled() {
            let body = Some(Answer::Registration(tools.registration.clone()));
            self.queue.push(PluginMessage { id: 0, body });
        }
    }

    fn tool_id(&self, namespace: &str, name: &str) -> String {
        match namespace {
            "" => [&lock(&self.context).plugin_name, ".", name].concat(),
            _ => [namespace, ".", name].concat(),
        }
    }

    /// Answers any request but a tool's call.
    pub async fn handle(
        self: &Arc<Self>,
        request: &Arc<Request>,
        body: Option<Body>,
    ) -> Result<Answer, Error> {
        let subject = match &body {
            Some(Body::RunCommand(run)) => run.name.clone(),
            Some(Body::HealthCheck(_)) => "health_check".into(),
            Some(Body::Deactivate(_)) => "deactivate".into(),
            Some(Body::OnStatus(_)) => "on_status".into(),
            Some(Body::OnLoad(_)) => "on_load".into(),
            _ => return Ok(unimplemented()),
        };
        let is_health_check = matches!(body, Some(Body::HealthCheck(_)));
        match run_handler(&request.cancellation, self.dispatch(request, body)).await {
            Ok(answer) => Ok(answer),
            Err(_) if request.cancellation.is_cancelled() => Err(cancelled()),
            Err(error) => {
                log(format_args!("{subject}: {error}"));
                match is_health_check {
                    true => self.health(Health::unhealthy(error.message)),
                    false => Err(error),
                }
            }
        }
    }

    async fn dispatch(
        self: &Arc<Self>,
        request: &Arc<Request>,
        body: Option<Body>,
    ) -> HandlerResult<Answer> {
        let hooks = &self.plugin.hooks;
        let result = match body {
            Some(Body::RunCommand(run)) => return self.run_command(request, run).await,
            Some(Body::HealthCheck(_)) => {
                let health = match &hooks.health {
                    Some(hook) => hook(Host::new(self)).await?,
                    None => Health::healthy(),
                };
                return Ok(self.health(health)?);
            }
            Some(Body::Deactivate(_)) => self.deactivate().await.map(|()| "{}".into())?,
            Some(Body::OnStatus(status)) => match &hooks.status {
                Some(hook) => hook((Host::new(self), parse(&status.status_json)?)).await?,
                None => return Ok(unimplemented()),
            },
            Some(Body::OnLoad(load)) => match &hooks.load {
                Some(hook) => {
                    let call = Call::new(self, request, load.context, false);
                    hook((call, parse(&load.load_json)?)).await?
                }
                None => return Ok(unimplemented()),
            },
            _ => return Ok(unimplemented()),
        };
        self.check_size(result.len())?;
        Ok(Answer::ResultJson(result))
    }

    /// Takes the input and the context out of `execute`, which is borrowed to keep the future small.
    pub async fn execute(
        self: &Arc<Self>,
        request: &Arc<Request>,
        execute: &mut Execute,
    ) -> Result<Answer, Error> {
        let outcome = run_handler(&request.cancellation, self.run_tool(request, execute)).await;
        match outcome {
            Err(_) if request.cancellation.is_cancelled() => Err(cancelled()),
            outcome => outcome.inspect_err(|error| log(format_args!("{}: {error}", execute.name))),
        }
    }

    async fn run_tool(
        self: &Arc<Self>,
        request: &Arc<Request>,
        execute: &mut Execute,
    ) -> HandlerResult<Answer> {
        let output = self.start_tool(request, execute)?.await?;
        self.check_size(payload::text_length(&output))?;
        Ok(match output.binary_values.is_empty() {
            true => Answer::ResultJson(output.json),
            false => Answer::Result(output),
        })
    }

    fn start_tool(
        self: &Arc<Self>,
        request: &Arc<Request>,
        execute: &mut Execute,
    ) -> Result<HandlerFuture<Payload>, Error> {
        let id = self.tool_id(&execute.namespace, &execute.name);
        let Some(tool) = lock(&self.tools).by_id.get(&id).cloned() else {
            let message = format!("The plugin no longer has the tool {id}");
            return Err(Error::new(Code::NotFound, message));
        };
        let reads_workflow_state = tool.definition.reads_workflow_state;
        let call = Call::new(self, request, execute.context.take(), reads_workflow_state);
        let text = std::mem::take(&mut execute.input_json);
        let input = execute.input.take().unwrap_or(payload::of_text(text));
        tool.start(call, input, execute.accepts_binary)
    }

    async fn run_command(
        self: &Arc<Self>,
        request: &Arc<Request>,
        run: RunCommand,
    ) -> HandlerResult<Answer> {
        let mut commands = self.plugin.commands.iter();
        let Some((_, handler)) = commands.find(|(command, _)| command.name == run.name) else {
            let message = format!("The plugin has no command {}", run.name);
            return Err(Error::new(Code::NotFound, message).into());
        };
        let command = CommandCall {
            call: Call::new(self, request, run.context, false),
            args: run.args,
            working_directory: run.working_directory.into(),
        };
        Ok(Answer::ExitCode(handler(command).await?.into()))
    }

    fn health(&self, health: Health) -> Result<Answer, Error> {
        let details = health.details.map(|each| json::encode_result(&each));
        let details_json = details.transpose()?.unwrap_or_default();
        self.check_size(details_json.len())?;
        Ok(Answer::Health(PluginHealth {
            healthy: health.healthy,
            message: shortened(health.message),
            details_json,
        }))
    }

    /// Refuses what would end the stream. The broker enforces the limit itself, up to twice its size.
    fn check_size(&self, bytes: usize) -> Result<(), Error> {
        let limit = lock(&self.context).max_payload_bytes;
        if bytes as u64 > 2 * u64::from(limit) {
            let message =
                format!("The output has {bytes} bytes; limits.max_payload_bytes allows {limit}");
            return Err(Error::new(Code::ResourceExhausted, message));
        }
        Ok(())
    }
}

fn parse(text: &str) -> Result<Value, Error> {
    json::decode(text).map_err(|fault| fault.into_error(Code::Internal, "Cannot read the request"))
}

/// This is an answer and not an error, since an optional hook that is absent does not belong in the log.
fn unimplemented() -> Answer {
    let message = "The plugin does not implement this request";
    Answer::Failure(Error::new(Code::Unimplemented, message).into_failure())
}
