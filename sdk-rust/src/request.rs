//! One request from the broker, until it is answered.

use std::fmt::Display;
use std::future::poll_fn;
use std::io::{self, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::pin;
use std::sync::{Arc, Mutex};
use std::task::Poll;
use std::time::Duration;

use tokio::runtime::Handle;
use tokio_util::sync::CancellationToken;
use tonic::Code;

use crate::batch::SendQueue;
use crate::proto::plugin_message::Body as Answer;
use crate::proto::{CommandOutput, PluginMessage, Progress};
use crate::{Error, HandlerResult, lock};

/// So many reports of progress go as they are. After them, only the latest of each interval does.
const PROGRESS_BURST: u32 = 32;
const PROGRESS_INTERVAL: Duration = Duration::from_millis(10);

pub struct Request {
    id: u32,
    queue: SendQueue<PluginMessage>,
    /// Progress may be reported from a thread that is not the runtime's.
    runtime: Handle,
    /// Also cancelled by the answer, which ends whatever the handler left running.
    pub cancellation: CancellationToken,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    answered: bool,
    reports: u32,
    held: Option<Progress>,
}

impl Request {
    pub fn new(id: u32, queue: SendQueue<PluginMessage>) -> Arc<Self> {
        Arc::new(Self {
            id,
            queue,
            runtime: Handle::current(),
            cancellation: CancellationToken::new(),
            state: Mutex::default(),
        })
    }

    /// Ends the request. A second answer is dropped.
    pub fn answer(&self, answer: Result<Answer, Error>) {
        let answer = answer.unwrap_or_else(|error| Answer::Failure(error.into_failure()));
        let mut state = lock(&self.state);
        self.send_held(&mut state);
        self.send(&state, answer);
        state.answered = true;
        self.cancellation.cancel();
    }

    pub fn progress(self: &Arc<Self>, report: Progress) {
        let mut state = lock(&self.state);
        if self.cancellation.is_cancelled() {
            return;
        }
        let is_scheduled = state.held.replace(report).is_some();
        if state.reports < PROGRESS_BURST {
            state.reports += 1;
            self.send_held(&mut state);
        } else if !is_scheduled {
            let request = self.clone();
            self.runtime.spawn(async move {
                tokio::time::sleep(PROGRESS_INTERVAL).await;
                request.queue.drained().await;
                request.send_held(&mut lock(&request.state));
            });
        }
    }

    pub async fn write(&self, output: CommandOutput) -> Result<(), Error> {
        if self.cancellation.is_cancelled() {
            return Err(cancelled());
        }
        self.send(&lock(&self.state), Answer::CommandOutput(output));
        self.queue.drained().await;
        Ok(())
    }

    fn send_held(&self, state: &mut State) {
        if let Some(report) = state.held.take() {
            self.send(state, Answer::Progress(report));
        }
    }

    fn send(&self, state: &State, body: Answer) {
        if !state.answered {
            let (id, body) = (self.id, Some(body));
            self.queue.push(PluginMessage { id, body });
        }
    }
}

/// Runs the author's code, and turns its error or its panic into an [`Error`]. Once cancelled, it is
/// polled one last time, so that it can notice, and is then dropped.
pub async fn run_handler<T>(
    cancellation: &CancellationToken,
    handler: impl Future<Output = HandlerResult<T>>,
) -> Result<T, Error> {
    let mut work = pin!(async {
        tokio::select! {
            biased;
            result = handler => result.map_err(|error| Error::from_handler(&*error)),
            () = cancellation.cancelled() => Err(cancelled()),
        }
    });
    poll_fn(|context| {
        // The panic hook has already written where it happened to the log.
        catch_unwind(AssertUnwindSafe(|| work.as_mut().poll(context))).unwrap_or_else(|panic| {
            let formatted = panic.downcast_ref::<String>().map(String::as_str);
            let message = formatted.or(panic.downcast_ref::<&str>().copied());
            let message = format!("panic: {}", message.unwrap_or("its value is not text"));
            Poll::Ready(Err(Error::new(Code::Unknown, message)))
        })
    })
    .await
}

pub fn cancelled() -> Error {
    Error::new(Code::Cancelled, "The call was cancelled or ran out of time")
}

/// Unlike `eprintln!`, this does not panic when the broker has died and the log's pipe is broken.
pub fn log(line: impl Display) {
    let _ = io::stderr().write_all(format!("{line}\n").as_bytes());
}
