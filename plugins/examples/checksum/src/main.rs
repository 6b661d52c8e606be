//! A Tenon plugin with no SDK. This file connects, `session` speaks the protocol, and `tool` does the work.

mod session;
mod tool;

#[allow(dead_code, clippy::large_enum_variant)]
mod proto {
    tonic::include_proto!("tenon.v1");
}

use std::{env, error::Error, process};

use tokio::sync::mpsc;
use tokio_stream::{StreamExt, wrappers::UnboundedReceiverStream};
use tonic::{Request, transport::Endpoint};

use proto::{PluginBatch, plugin_protocol_client::PluginProtocolClient};
use session::Session;

#[tokio::main(flavor = "current_thread")]
async fn main() {
    // Returning would wait for any read that is stuck on a slow disk.
    match serve().await {
        Ok(()) => process::exit(0),
        Err(error) => {
            eprintln!("{error}");
            process::exit(1)
        }
    }
}

async fn serve() -> Result<(), Box<dyn Error>> {
    let (Ok(address), Ok(token)) = (env::var("TENON_ADDRESS"), env::var("TENON_TOKEN")) else {
        return Err("This is a Tenon plugin. Install its folder with: tenon plugin add".into());
    };
    let channel = Endpoint::from_shared(address)?.connect().await?;

    // `attach` returns only once the broker has spoken, so the hello is queued before it.
    let (outbox, queued) = mpsc::unbounded_channel();
    let mut session = Session::greet(outbox);
    let batches = UnboundedReceiverStream::new(queued).map(|message| PluginBatch {
        messages: vec![message],
    });
    let mut request = Request::new(batches);
    let bearer = format!("Bearer {token}").parse()?;
    request.metadata_mut().insert("authorization", bearer);
    let mut client = PluginProtocolClient::new(channel);
    let mut requests = client.attach(request).await?.into_inner();

    // However the stream ends, the plugin's work is over.
    while let Ok(Some(batch)) = requests.message().await {
        for message in batch.messages {
            session.handle(message);
        }
    }
    Ok(())
}
