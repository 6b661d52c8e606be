//! The plugin's process and its one stream: it says hello, then answers every request exactly once.

use std::collections::HashMap;
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{env, process};

use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::Notify;
use tokio::time::timeout;
use tokio_stream::StreamExt;
use tonic::Code;

use crate::batch::{self, Batches, SendQueue};
use crate::client::{MAX_RECEIVE_BYTES, variable};
use crate::lifecycle::ActivePlugin;
use crate::proto::broker_message::Body;
use crate::proto::plugin_message::Body as Answer;
use crate::proto::plugin_protocol_client::PluginProtocolClient;
use crate::proto::{BrokerMessage, Hello, PluginBatch, PluginMessage};
use crate::request::{Request, log};
use crate::{Client, ConnectOptions, Error, HandlerResult, Plugin, lock};

const PROTOCOL_VERSION: u32 = 1;
/// How long a plugin lives on after its stream ends or it is told to stop.
const STOP_TIMEOUT: Duration = Duration::from_secs(5);
/// How long cancelled handlers get to end before the plugin is deactivated under them.
const UNWIND_TIMEOUT: Duration = Duration::from_secs(1);

/// Runs the author's code for one request, and answers it.
type Task = Pin<Box<dyn Future<Output = ()> + Send>>;

pub fn serve(plugin: Arc<Plugin>) -> ! {
    let (Some(address), Some(token)) = (variable("TENON_ADDRESS"), variable("TENON_TOKEN")) else {
        exit(Err("TENON_ADDRESS and TENON_TOKEN are not set. \
            The broker launches a plugin: try `tenon plugin add PATH`"
            .into()));
    };
    // The plugin's own children must not inherit it.
    // SAFETY: The runtime's threads do not exist yet, and `Plugin::serve` asks for no others.
    unsafe { env::remove_var("TENON_TOKEN") };
    let options = ConnectOptions::default().address(address).token(token);
    match tokio::runtime::Runtime::new() {
        // Dropping the runtime would wait for any thread that is still blocked.
        Ok(runtime) => exit(runtime.block_on(run(plugin, options))),
        Err(error) => exit(Err(error.into())),
    }
}

fn exit(outcome: HandlerResult) -> ! {
    if let Err(error) = &outcome {
        log(error);
    }
    process::exit(outcome.is_err().into())
}

async fn run(plugin: Arc<Plugin>, options: ConnectOptions) -> HandlerResult {
    let mut terminated = signal(SignalKind::terminate())?;
    let mut interrupted = signal(SignalKind::interrupt())?;
    let (queue, batches) = batch::queue();
    let session = Arc::new(Session {
        plugin,
        client: Client::connect_with(options).await?,
        queue,
        state: Mutex::default(),
        idle: Notify::new(),
    });
    // After a signal the stream is still read, so that the broker's requests are still answered.
    let attached = tokio::spawn(session.clone().attach(batches));
    let ended = tokio::select! {
        ended = attached => ended?,
        _ = terminated.recv() => Ok(()),
        _ = interrupted.recv() => Ok(()),
    };
    let stopped = timeout(STOP_TIMEOUT, session.stop()).await;
    stopped.map_err(|_| format!("Stopping took over {STOP_TIMEOUT:?}"))??;
    Ok(ended.map_err(|error| format!("The stream to the broker ended: {error}"))?)
}

struct Session {
    plugin: Arc<Plugin>,
    client: Client,
    queue: SendQueue<PluginMessage>,
    state: Mutex<State>,
    /// Told when the last open request of a stopping plugin ends.
    idle: Notify,
}

#[derive(Default)]
struct State {
    open: HashMap<u32, Arc<Request>>,
    active: Option<Arc<ActivePlugin>>,
    stopping: bool,
}

impl Session {
    /// Returns when the stream ends.
    async fn attach(self: Arc<Self>, batches: Batches<PluginMessage>) -> Result<(), Error> {
        // Opening the stream waits for the broker to speak, so the hello is queued first.
        let body = Some(Answer::Hello(Hello {
            protocol_version: PROTOCOL_VERSION,
            max_receive_bytes: Some(MAX_RECEIVE_BYTES),
            accepts_binary: true,
            ..self.plugin.hello.clone()
        }));
        self.queue.push(PluginMessage { id: 0, body });
        let mut protocol = PluginProtocolClient::new(self.client.channel())
            .max_decoding_message_size(MAX_RECEIVE_BYTES as usize);
        let batches = batches.map(|messages| PluginBatch { messages });
        let mut received = protocol.attach(batches).await?.into_inner();
        while let Some(batch) = received.message().await? {
            self.receive_all(batch.messages);
        }
        Ok(())
    }

    /// An idle thread takes each task as soon as it is spawned. So that it neither waits for the lock nor
    /// sends each answer alone, the tasks are spawned together, afterwards and with the queue corked.
    fn receive_all(self: &Arc<Self>, messages: Vec<BrokerMessage>) {
        let mut tasks = Vec::with_capacity(messages.len());
        let mut state = lock(&self.state);
        for message in messages {
            tasks.extend(self.receive(&mut state, message));
        }
        drop(state);
        self.queue.corked(|| spawn_all(tasks));
    }

    fn receive(
        self: &Arc<Self>,
        state: &mut State,
        BrokerMessage { id, body }: BrokerMessage,
    ) -> Option<Task> {
        match body {
            Some(Body::Cancel(cancel)) => state.open.get(&cancel.request_id)?.cancellation.cancel(),
            Some(Body::ContextChanged(context)) => state.active.as_ref()?.change_context(context),
            _ if id == 0 => {}
            body => return self.begin(state, id, body),
        }
        None
    }

    fn begin(self: &Arc<Self>, state: &mut State, id: u32, body: Option<Body>) -> Option<Task> {
        let request = Request::new(id, self.queue.clone());
        if state.stopping && !matches!(body, Some(Body::Deactivate(_))) {
            request.answer(Err(Error::new(Code::Unavailable, "The plugin is stopping")));
            return None;
        }
        match (body, state.active.clone()) {
            (Some(Body::Activate(activate)), None) => {
                let (plugin, client) = (self.plugin.clone(), self.client.clone());
                let context = activate.context.unwrap_or_default();
                let queue = self.queue.clone();
                state.active = Some(ActivePlugin::start(plugin, client, queue, context, request));
                None
            }
            (Some(Body::Activate(_)), _) | (_, None) => {
                let message = "Activate comes first, and once";
                request.answer(Err(Error::new(Code::FailedPrecondition, message)));
                None
            }
            (body, Some(active)) => {
                state.open.insert(id, request.clone());
                let session = self.clone();
                // A future is as large as its largest branch, so a tool's call has a small one of its own.
                Some(match body {
                    Some(Body::Execute(mut execute)) => Box::pin(async move {
                        let answer = active.execute(&request, &mut execute).await;
                        session.finish(id, &request, answer);
                    }),
                    body => Box::pin(async move {
                        let answer = active.handle(&request, body).await;
                        session.finish(id, &request, answer);
                    }),
                })
            }
        }
    }

    fn finish(&self, id: u32, request: &Request, answer: Result<Answer, Error>) {
        // The broker may use the id again as soon as it has the answer.
        self.close(id);
        request.answer(answer);
    }

    fn close(&self, id: u32) {
        let mut state = lock(&self.state);
        state.open.remove(&id);
        if state.stopping && state.open.is_empty() {
            self.idle.notify_one();
        }
    }

    /// Cancels what is open, then deactivates the plugin unless the broker already has.
    async fn stop(&self) -> Result<(), Error> {
        let (active, is_busy) = {
            let mut state = lock(&self.state);
            state.stopping = true;
            for request in state.open.values() {
                request.cancellation.cancel();
            }
            (state.active.clone(), !state.open.is_empty())
        };
        if is_busy {
            let _ = timeout(UNWIND_TIMEOUT, self.idle.notified()).await;
        }
        match active {
            Some(active) => active.deactivate().await,
            None => Ok(()),
        }
    }
}

/// A thread that Tokio wakes for one short task may take this thread's core, run the task and sleep again
/// before the next is spawned. That would be two context switches a task, so the first thing that the
/// woken thread finds is a task that helps to spawn the rest.
fn spawn_all(tasks: Vec<Task>) {
    if tasks.len() <= 2 {
        return tasks.into_iter().for_each(|task| drop(tokio::spawn(task)));
    }
    let tasks = Arc::new(Mutex::new(tasks.into_iter()));
    let spawn_rest = move || {
        let next = || lock(&tasks).next();
        while let Some(task) = next() {
            tokio::spawn(task);
        }
    };
    let help = spawn_rest.clone();
    tokio::spawn(async move { help() });
    spawn_rest();
}
