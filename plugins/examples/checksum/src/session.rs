//! Gives each of the broker's requests exactly one final answer.

use std::collections::HashMap;

use tokio::sync::{mpsc::UnboundedSender, oneshot};
use tonic::Code;

use crate::proto::{
    BrokerMessage, Execute, Failure, Hello, PluginHealth, PluginMessage, Registration,
    broker_message::Body as Request, plugin_message::Body as Answer,
};
use crate::tool;

type Outbox = UnboundedSender<PluginMessage>;

pub struct Session {
    outbox: Outbox,
    /// Dropping a call's entry cancels it.
    calls: HashMap<u32, oneshot::Sender<()>>,
}

impl Session {
    pub fn greet(outbox: Outbox) -> Self {
        let hello = Hello {
            name: env!("CARGO_PKG_NAME").into(),
            version: env!("CARGO_PKG_VERSION").into(),
            description: env!("CARGO_PKG_DESCRIPTION").into(),
            protocol_version: 1,
            ..Default::default()
        };
        send(&outbox, 0, Answer::Hello(hello));
        let calls = HashMap::new();
        Self { outbox, calls }
    }

    pub fn handle(&mut self, BrokerMessage { id, body }: BrokerMessage) {
        let answer = match body {
            Some(Request::Activate(_)) => Answer::Registration(Registration {
                tools: vec![tool::definition()],
                ..Default::default()
            }),
            Some(Request::Execute(execute)) => return self.start(id, execute),
            Some(Request::Cancel(cancel)) => return drop(self.calls.remove(&cancel.request_id)),
            Some(Request::HealthCheck(_)) => Answer::Health(PluginHealth {
                healthy: true,
                ..Default::default()
            }),
            Some(Request::Deactivate(_)) => Answer::ResultJson("{}".into()),
            _ if id == 0 => return,
            _ => failure(Code::Unimplemented, "The plugin has no such request"),
        };
        send(&self.outbox, id, answer);
    }

    /// Runs the call in a task of its own, so that the stream is read meanwhile.
    fn start(&mut self, id: u32, execute: Execute) {
        if execute.name != tool::NAME {
            let answer = failure(Code::NotFound, "The plugin has no such tool");
            return send(&self.outbox, id, answer);
        }
        let (cancel, cancelled) = oneshot::channel();
        self.calls.retain(|_, call| !call.is_closed());
        self.calls.insert(id, cancel);
        let outbox = self.outbox.clone();
        tokio::spawn(async move {
            let report = |progress| send(&outbox, id, Answer::Progress(progress));
            let answer = tokio::select! {
                result = tool::run(&execute.input_json, report) => match result {
                    Ok(output) => Answer::ResultJson(output.to_string()),
                    Err(status) => failure(status.code(), status.message()),
                },
                _ = cancelled => failure(Code::Cancelled, "The call was cancelled"),
            };
            send(&outbox, id, answer);
        });
    }
}

fn failure(code: Code, message: &str) -> Answer {
    Answer::Failure(Failure {
        code: code as u32,
        message: message.into(),
        ..Default::default()
    })
}

fn send(outbox: &Outbox, id: u32, answer: Answer) {
    let body = Some(answer);
    // It fails only after the stream has ended, when nobody is left to tell.
    let _ = outbox.send(PluginMessage { id, body });
}
