//! Write Tenon plugins, and call their tools. [`Plugin`] is where a plugin starts, and [`Client`] where a
//! client does. `docs/guides/rust.md` in Tenon's folder is the guide.

mod batch;
mod binary;
mod calling;
mod client;
mod error;
mod finite;
mod host;
mod json;
mod lifecycle;
mod memory;
mod payload;
mod pipeline;
mod plugin;
pub mod reason;
mod request;
mod schema;
mod session;
pub mod testing;
mod tool;
mod trust;

/// The messages and clients that are generated from Tenon's protos.
#[allow(clippy::all, rustdoc::all)]
pub mod proto {
    tonic::include_proto!("tenon.v1");
}

pub use binary::{Binary, Content};
pub use calling::{CallOptions, ToolWatch};
pub use client::{Channel, Client, ConnectOptions};
pub use error::{Error, HandlerResult};
pub use host::{Call, CommandCall, Host};
pub use plugin::{Health, Plugin};
pub use prost_types::Timestamp;
pub use tonic::Code;
pub use tool::Tool;

use std::sync::{Mutex, MutexGuard, PoisonError};

/// No author's code runs under the SDK's locks, so what they guard is whole even after a panic.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
