//! The stream that a client's tool calls share. Nothing on it is ever replayed.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use prost::Message;
use tokio::sync::{broadcast, oneshot};
use tokio_stream::StreamExt;
use tonic::Code;

use crate::batch::{self, Batches, SendQueue};
use crate::client::MAX_RECEIVE_BYTES;
use crate::proto::call_event::Body;
use crate::proto::{CallEvent, CallToolRequest, Payload, PipelineCall, PipelineRequest, Progress};
use crate::{Client, Error, lock, payload, reason};

type Outcome = Result<Payload, Error>;

#[derive(Default)]
pub struct SharedPipeline(Mutex<Option<Pipeline>>);

impl SharedPipeline {
    pub fn start(
        &self,
        client: &Client,
        request: CallToolRequest,
        progress: Option<broadcast::Sender<Progress>>,
    ) -> OpenCall {
        // A message past the broker's limit ends its stream, so a large one gets a stream to itself.
        let mut own = None;
        let mut shared = lock(&self.0);
        let slot = match request.encoded_len() > batch::MAX_BYTES {
            true => &mut own,
            false => &mut *shared,
        };
        let (answer, answered) = oneshot::channel();
        let waiter = Waiter {
            answer,
            progress,
            sent: false,
        };
        let added = match slot {
            Some(pipeline) => pipeline.add(waiter),
            None => Err(waiter),
        };
        let (pipeline, id) = added.unwrap_or_else(|waiter| Pipeline::open(client, waiter));
        pipeline.queue.push(PipelineCall {
            id,
            request: Some(request),
        });
        *slot = Some(pipeline.clone());
        OpenCall {
            id,
            pipeline,
            answered,
        }
    }
}

/// Dropping it before the answer cancels the call.
pub struct OpenCall {
    id: u32,
    pipeline: Pipeline,
    answered: oneshot::Receiver<Outcome>,
}

impl OpenCall {
    pub async fn answer(&mut self) -> Outcome {
        (&mut self.answered).await.unwrap_or_else(|_| {
            let mut error = Error::new(Code::Unavailable, "The stream of calls has ended");
            error.may_have_run = true;
            Err(error)
        })
    }
}

impl Drop for OpenCall {
    fn drop(&mut self) {
        let (id, request) = (self.id, None);
        let waiter = lock(&self.pipeline.calls).open.remove(&id);
        if waiter.is_some_and(|waiter| waiter.sent) {
            self.pipeline.queue.push(PipelineCall { id, request });
        }
    }
}

/// The stream is half-closed when the last clone is dropped.
#[derive(Clone)]
struct Pipeline {
    /// A call with no request stands for the cancellation of that id.
    queue: SendQueue<PipelineCall>,
    calls: Arc<Mutex<Calls>>,
}

struct Calls {
    open: HashMap<u32, Waiter>,
    last_id: u32,
    ended: bool,
}

struct Waiter {
    answer: oneshot::Sender<Outcome>,
    progress: Option<broadcast::Sender<Progress>>,
    sent: bool,
}

impl Pipeline {
    /// The first call is in place before the stream can fail, so that it hears of the failure.
    fn open(client: &Client, first: Waiter) -> (Self, u32) {
        let id = 1;
        let (queue, batches) = batch::queue();
        let calls = Arc::new(Mutex::new(Calls {
            open: HashMap::from([(id, first)]),
            last_id: id,
            ended: false,
        }));
        // The stream outlives the call that opens it, and must not keep itself open through the client.
        let mut client = client.for_call("");
        client.pipeline = Arc::default();
        tokio::spawn(run(client, calls.clone(), batches));
        (Self { queue, calls }, id)
    }

    /// Refuses the call once the stream has ended or is out of ids.
    fn add(&self, waiter: Waiter) -> Result<(Self, u32), Waiter> {
        let mut calls = lock(&self.calls);
        let Some(id) = calls.last_id.checked_add(1).filter(|_| !calls.ended) else {
            return Err(waiter);
        };
        calls.last_id = id;
        calls.open.insert(id, waiter);
        Ok((self.clone(), id))
    }
}

async fn run(client: Client, calls: Arc<Mutex<Calls>>, batches: Batches<PipelineCall>) {
    let sending = calls.clone();
    let requests = batches.map(move |batch| lock(&sending).pack(batch));
    let mut answered = false;
    let ended: Result<(), Error> = async {
        let mut responses = client.tool_service().pipeline(requests).await?.into_inner();
        while let Some(response) = responses.message().await? {
            answered = true;
            lock(&calls).deliver(response.events);
        }
        Ok(())
    }
    .await;
    let closed = || Error::new(Code::Unavailable, "The broker ended the stream");
    lock(&calls).fail(ended.err().unwrap_or_else(closed), answered);
}

impl Calls {
    /// Leaves out the calls that were given up while they waited.
    fn pack(&mut self, batch: Vec<PipelineCall>) -> PipelineRequest {
        let mut request = PipelineRequest {
            max_receive_bytes: Some(MAX_RECEIVE_BYTES),
            ..Default::default()
        };
        for call in batch {
            if call.request.is_none() {
                request.cancel.push(call.id);
            } else if let Some(waiter) = self.open.get_mut(&call.id) {
                waiter.sent = true;
                request.calls.push(call);
            }
        }
        request
    }

    fn deliver(&mut self, events: Vec<CallEvent>) {
        for CallEvent { id, body } in events {
            let outcome = match body {
                Some(Body::OutputJson(output)) => Ok(payload::of_text(output)),
                Some(Body::Output(output)) => Ok(output),
                Some(Body::Failure(failure)) => Err(failure.into()),
                Some(Body::Progress(report)) => {
                    if let Some(listener) = self.open.get(&id).and_then(|w| w.progress.as_ref()) {
                        let _ = listener.send(report);
                    }
                    continue;
                }
                Some(Body::Elicitation(_)) | None => continue,
            };
            if let Some(waiter) = self.open.remove(&id) {
                let _ = waiter.answer.send(outcome);
            }
        }
    }

    fn fail(&mut self, mut loss: Error, answered: bool) {
        let too_large =
            loss.code == Code::ResourceExhausted && loss.message.contains("larger than max");
        if too_large {
            loss.message =
                format!("The input is past the broker's limits.max_payload_bytes: {loss}");
            loss.reason = reason::PAYLOAD_TOO_LARGE.into();
        }
        let is_refusal = matches!(loss.code, Code::Unauthenticated | Code::PermissionDenied);
        let turned_away = !answered && (too_large || is_refusal);
        self.ended = true;
        for (_, waiter) in self.open.drain() {
            let mut error = loss.clone();
            error.may_have_run = waiter.sent && !turned_away;
            let _ = waiter.answer.send(Err(error));
        }
    }
}
