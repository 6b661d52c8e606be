//! A connection to the broker, and the generated stubs on it.

use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{self, Component, Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;
use std::{env, fs};

use sha2::{Digest, Sha256};
use tonic::metadata::AsciiMetadataValue;
use tonic::service::{Interceptor, interceptor::InterceptedService};
use tonic::transport::{self, Endpoint};
use tonic::{Code, Request, Status};

use crate::pipeline::SharedPipeline;
use crate::{Error, proto, reason};

/// The broker has its own limit on payloads, so this end needs none.
pub(crate) const MAX_RECEIVE_BYTES: u32 = i32::MAX as u32;
/// The longest folder in which the path of each of the broker's sockets still fits its address.
const MAX_SOCKET_DIR_BYTES: usize = 85;

/// What a generated client is made on. It adds the token and the call to each request.
pub type Channel = InterceptedService<transport::Channel, Credentials>;

#[derive(Clone)]
pub struct Credentials {
    authorization: Option<AsciiMetadataValue>,
    acting_as: Option<AsciiMetadataValue>,
    call_id: Option<Arc<str>>,
}

impl Interceptor for Credentials {
    fn call(&mut self, mut request: Request<()>) -> Result<Request<()>, Status> {
        let call_id = self.call_id.as_deref().map(str::parse).transpose();
        let call_id = call_id.map_err(|_| Status::internal("The call's id is not ASCII"))?;
        for (name, value) in [
            ("authorization", self.authorization.clone()),
            ("tenon-as", self.acting_as.clone()),
            ("tenon-call", call_id),
        ] {
            if let Some(value) = value {
                request.metadata_mut().insert(name, value);
            }
        }
        Ok(request)
    }
}

/// Which broker to reach, and as whom. The default is as [`Client::connect`] says.
#[derive(Clone, Default)]
#[must_use]
pub struct ConnectOptions {
    address: Option<String>,
    token: Option<String>,
    acting_as: Option<String>,
}

impl ConnectOptions {
    /// `unix:///PATH` or `HOST:PORT`.
    pub fn address(mut self, address: impl Into<String>) -> Self {
        self.address = Some(address.into());
        self
    }

    /// The operator's socket needs none.
    pub fn token(mut self, token: impl Into<String>) -> Self {
        self.token = Some(token.into());
        self
    }

    /// Lowers the operator to `client:<name>`.
    pub fn acting_as(mut self, name: impl Into<String>) -> Self {
        self.acting_as = Some(name.into());
        self
    }
}

/// What clients and plugins both ask of the broker. Clones share one connection, which is made again
/// whenever it was lost.
///
/// It works on the stack of the call being handled, else the active one. With neither, a write gives no
/// id and a read gives nothing.
#[derive(Clone)]
pub struct Client {
    transport: transport::Channel,
    credentials: Credentials,
    pub(crate) pipeline: Arc<SharedPipeline>,
    pub(crate) stack_id: Option<String>,
}

macro_rules! stubs {
    ($($method:ident: $module:ident::$stub:ident,)*) => {$(
        /// The service's generated client, bound to the call being handled.
        pub fn $method(&self) -> proto::$module::$stub<Channel> {
            proto::$module::$stub::new(self.channel())
                .max_decoding_message_size(MAX_RECEIVE_BYTES as usize)
        }
    )*};
}

impl Client {
    /// Connects by `TENON_ADDRESS` and `TENON_TOKEN`, else as the operator of the home folder.
    pub async fn connect() -> Result<Self, Error> {
        Self::connect_with(ConnectOptions::default()).await
    }

    pub async fn connect_with(mut options: ConnectOptions) -> Result<Self, Error> {
        options.token = options.token.or_else(|| variable("TENON_TOKEN"));
        let address = match options.address.or_else(|| variable("TENON_ADDRESS")) {
            Some(address) => address,
            None => operator_address(&home()?)?,
        };
        Self::open(&address, options.token, options.acting_as).await
    }

    pub(crate) async fn open(
        address: &str,
        token: Option<String>,
        acting_as: Option<String>,
    ) -> Result<Self, Error> {
        let credentials = Credentials {
            authorization: header("token", token.map(|token| format!("Bearer {token}")))?,
            acting_as: header("name to act as", acting_as)?,
            call_id: None,
        };
        let transport = endpoint(address)?.connect().await.map_err(|error| {
            let cause = Error::from_handler(&error);
            let message = format!("Cannot reach the broker at {address}: {cause}");
            Error::new(Code::Unavailable, message)
        })?;
        Ok(Self {
            transport,
            credentials,
            pipeline: Arc::default(),
            stack_id: None,
        })
    }

    /// The same client for the named stack. A stub's requests name their own, in `stack_id`.
    #[must_use]
    pub fn on_stack(&self, id: impl Into<String>) -> Self {
        Self {
            stack_id: Some(id.into()),
            ..self.clone()
        }
    }

    /// For any generated client in [`proto`].
    pub fn channel(&self) -> Channel {
        InterceptedService::new(self.transport.clone(), self.credentials.clone())
    }

    stubs! {
        admin_service: admin_service_client::AdminServiceClient,
        event_service: event_service_client::EventServiceClient,
        graph_service: graph_service_client::GraphServiceClient,
        import_service: import_service_client::ImportServiceClient,
        llm_service: llm_service_client::LlmServiceClient,
        memory_service: memory_service_client::MemoryServiceClient,
        operation_service: operation_service_client::OperationServiceClient,
        search_service: search_service_client::SearchServiceClient,
        tool_service: tool_service_client::ToolServiceClient,
        trust_service: trust_service_client::TrustServiceClient,
        workflow_service: workflow_service_client::WorkflowServiceClient,
    }

    /// The client whose requests are made for that call, or for none if the id is empty.
    pub(crate) fn for_call(&self, call_id: &str) -> Self {
        let mut client = self.clone();
        client.credentials.call_id = (!call_id.is_empty()).then(|| call_id.into());
        client
    }

    pub(crate) fn call_id(&self) -> &str {
        self.credentials.call_id.as_deref().unwrap_or_default()
    }
}

/// Gathers the items of every page of a list, given the stub's method and the page's field.
macro_rules! all_pages {
    ($stub:expr, $method:ident($request:expr).$items:ident) => {{
        let (mut stub, mut request, mut items) = ($stub, $request, Vec::new());
        loop {
            let page = stub.$method(request.clone()).await?.into_inner();
            items.extend(page.$items);
            if page.next_page_token.is_empty() {
                break Ok(items);
            }
            request.page_token = page.next_page_token;
        }
    }};
}
pub(crate) use all_pages;

/// An empty variable counts as one that is not set.
pub(crate) fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

fn header(what: &str, value: Option<String>) -> Result<Option<AsciiMetadataValue>, Error> {
    value.map(|value| value.parse()).transpose().map_err(|_| {
        let message = format!("The {what} has a character that a header cannot hold");
        Error::new(Code::InvalidArgument, message)
    })
}

fn endpoint(address: &str) -> Result<Endpoint, Error> {
    let refuse = |why: &str| {
        let message = format!("Cannot use the address {address:?}: {why}");
        Error::new(Code::InvalidArgument, message)
    };
    let uri = match address {
        _ if address.starts_with("unix:") => address.into(),
        _ if address.starts_with("tls://") => return Err(refuse("the Rust SDK has no TLS")),
        _ if address.contains('/') => return Err(refuse("give unix:///PATH or HOST:PORT")),
        _ => format!("http://{address}"),
    };
    let endpoint = Endpoint::from_shared(uri).map_err(|error| refuse(&error.to_string()))?;
    if address.starts_with("unix:") {
        return Ok(endpoint);
    }
    // A broker whose machine is gone closes no connection, so only a ping can end a wait for it.
    Ok(endpoint
        .http2_keep_alive_interval(Duration::from_secs(10))
        .keep_alive_timeout(Duration::from_secs(20)))
}

/// The home folder, spelled as the daemon spells it, since a digest of the text may name its sockets.
fn home() -> Result<PathBuf, Error> {
    let named = variable("TENON_HOME").map(PathBuf::from);
    let home = named.or_else(|| Some(env::home_dir()?.join(".tenon")));
    let home = home.and_then(|home| path::absolute(home).ok());
    let missing = || {
        Error::new(
            Code::FailedPrecondition,
            "Cannot find the home folder: set TENON_HOME",
        )
    };
    let mut normal = PathBuf::new();
    for component in home.ok_or_else(missing)?.components() {
        match component {
            Component::ParentDir => drop(normal.pop()),
            _ => normal.push(component),
        }
    }
    Ok(normal)
}

fn operator_address(home: &Path) -> Result<String, Error> {
    let mut dir = home.join("run");
    let bytes = dir.as_os_str().as_bytes();
    let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"_./-".contains(byte);
    if bytes.len() > MAX_SOCKET_DIR_BYTES || !bytes.iter().all(is_plain) {
        // SAFETY: getuid takes nothing and cannot fail.
        let uid = unsafe { libc::getuid() };
        let digest = format!("{:x}", Sha256::digest(home.as_os_str().as_bytes()));
        dir = format!("/tmp/tenon-{uid}-{}", &digest[..16]).into();
        // Anyone can make a folder in /tmp first, and would then be sent the operator's secrets.
        if fs::symlink_metadata(&dir).is_ok_and(|found| !found.is_dir() || found.uid() != uid) {
            let dir = dir.display();
            let message = format!("{dir} belongs to someone else, so it cannot hold the sockets");
            let mut error = Error::new(Code::PermissionDenied, message);
            error.reason = reason::SOCKET_DIR_NOT_OWNED.into();
            return Err(error);
        }
    }
    Ok(format!("unix://{}/operator.sock", dir.display()))
}
