//! What an author declares: the plugin's name, tools, commands and hooks.

use std::sync::Arc;

use serde::Serialize;
use serde_json::Value;

use crate::proto::{Command, Hello};
use crate::tool::HandlerFuture;
use crate::{Call, CommandCall, HandlerResult, Host, Tool, json, session};

pub(crate) type Hook<Args, Out = ()> = Box<dyn Fn(Args) -> HandlerFuture<Out> + Send + Sync>;

/// A plugin, to be described and then [served](Plugin::serve).
///
/// Each request runs in a task of its own, and a panic there fails only that request.
#[must_use]
pub struct Plugin {
    pub(crate) hello: Hello,
    pub(crate) max_concurrency: Option<u32>,
    pub(crate) tools: Vec<Tool>,
    pub(crate) commands: Vec<(Command, Hook<CommandCall, u8>)>,
    pub(crate) hooks: Hooks,
}

#[derive(Default)]
pub(crate) struct Hooks {
    pub activate: Option<Hook<Host>>,
    pub deactivate: Option<Hook<Host>>,
    pub context_change: Option<Hook<Host>>,
    pub health: Option<Hook<Host, Health>>,
    pub status: Option<Hook<(Host, Value), String>>,
    pub load: Option<Hook<(Call, Value), String>>,
}

/// A plugin's own view of how it is doing. An unhealthy plugin still gets calls.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Health {
    pub healthy: bool,
    pub message: String,
    pub details: Option<Value>,
}

impl Health {
    pub fn healthy() -> Self {
        Self {
            healthy: true,
            message: String::new(),
            details: None,
        }
    }

    pub fn unhealthy(message: impl Into<String>) -> Self {
        Self {
            healthy: false,
            message: message.into(),
            details: None,
        }
    }

    pub fn with_details(mut self, details: Value) -> Self {
        self.details = Some(details);
        self
    }
}

impl Plugin {
    /// `version` is a semantic version.
    pub fn new(name: impl Into<String>, version: impl Into<String>) -> Self {
        Self {
            hello: Hello {
                name: name.into(),
                version: version.into(),
                ..Default::default()
            },
            max_concurrency: None,
            tools: Vec::new(),
            commands: Vec::new(),
            hooks: Hooks::default(),
        }
    }

    pub fn description(mut self, description: impl Into<String>) -> Self {
        self.hello.description = description.into();
        self
    }

    pub fn capability(mut self, capability: impl Into<String>) -> Self {
        self.hello.capabilities.push(capability.into());
        self
    }

    /// How many calls the plugin takes at once. The broker queues the rest.
    pub fn max_concurrency(mut self, calls: u32) -> Self {
        self.max_concurrency = Some(calls);
        self
    }

    pub fn tool(self, tool: Tool) -> Self {
        self.tools([tool])
    }

    pub fn tools(mut self, tools: impl IntoIterator<Item = Tool>) -> Self {
        self.tools.extend(tools);
        self
    }

    /// Adds a subcommand to the `tenon` command. Its handler gives the exit code.
    pub fn command<Fut>(
        mut self,
        name: impl Into<String>,
        summary: impl Into<String>,
        handler: impl Fn(CommandCall) -> Fut + Send + Sync + 'static,
    ) -> Self
    where
        Fut: Future<Output = HandlerResult<u8>> + Send + 'static,
    {
        let (name, summary) = (name.into(), summary.into());
        self.commands
            .push((Command { name, summary }, boxed(handler)));
        self
    }

    /// Runs first, and an error fails the start. Keep the host for background work.
    pub fn on_activate<Fut>(mut self, hook: impl Fn(Host) -> Fut + Send + Sync + 'static) -> Self
    where
        Fut: Future<Output = HandlerResult> + Send + 'static,
    {
        self.hooks.activate = Some(boxed(hook));
        self
    }

    /// Runs last and once, if activation succeeded. After SIGTERM or the broker's death, the process has
    /// 5 s left.
    pub fn on_deactivate<Fut>(mut self, hook: impl Fn(Host) -> Fut + Send + Sync + 'static) -> Self
    where
        Fut: Future<Output = HandlerResult> + Send + 'static,
    {
        self.hooks.deactivate = Some(boxed(hook));
        self
    }

    /// Runs after the active stack, the config or a secret has changed, one change at a time.
    pub fn on_context_change<Fut>(
        mut self,
        hook: impl Fn(Host) -> Fut + Send + Sync + 'static,
    ) -> Self
    where
        Fut: Future<Output = HandlerResult> + Send + 'static,
    {
        self.hooks.context_change = Some(boxed(hook));
        self
    }

    /// Answers each health check. An error counts as unhealthy.
    pub fn on_health_check<Fut>(
        mut self,
        hook: impl Fn(Host) -> Fut + Send + Sync + 'static,
    ) -> Self
    where
        Fut: Future<Output = HandlerResult<Health>> + Send + 'static,
    {
        self.hooks.health = Some(boxed(hook));
        self
    }

    /// Gives the plugin's part of the status, and may read the broker's.
    pub fn on_status<Out, Fut>(
        mut self,
        hook: impl Fn(Host, Value) -> Fut + Send + Sync + 'static,
    ) -> Self
    where
        Out: Serialize + 'static,
        Fut: Future<Output = HandlerResult<Out>> + Send + 'static,
    {
        self.hooks.status = Some(boxed(move |(host, status)| as_result(hook(host, status))));
        self
    }

    /// Gives the plugin's part of working memory, and may read the broker's.
    pub fn on_load<Out, Fut>(
        mut self,
        hook: impl Fn(Call, Value) -> Fut + Send + Sync + 'static,
    ) -> Self
    where
        Out: Serialize + 'static,
        Fut: Future<Output = HandlerResult<Out>> + Send + 'static,
    {
        self.hooks.load = Some(boxed(move |(call, load)| as_result(hook(call, load))));
        self
    }

    /// Answers the broker until it is stopped, then ends the process.
    ///
    /// It starts Tokio's runtime itself, so call it from a plain `fn main`. Start threads in
    /// [`Plugin::on_activate`] and not before, since this takes the token out of the environment.
    pub fn serve(self) -> ! {
        session::serve(Arc::new(self))
    }
}

fn boxed<Args, Out, Fut>(hook: impl Fn(Args) -> Fut + Send + Sync + 'static) -> Hook<Args, Out>
where
    Fut: Future<Output = HandlerResult<Out>> + Send + 'static,
{
    Box::new(move |args| Box::pin(hook(args)))
}

async fn as_result<Out: Serialize>(
    part: impl Future<Output = HandlerResult<Out>>,
) -> HandlerResult<String> {
    Ok(json::encode_result(&part.await?)?)
}
