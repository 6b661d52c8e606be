//! The members that the reference plugin and the driver share.

mod graph;
mod memory;
mod services;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tenon_sdk::{Binary, Client, Code, Error, Timestamp};

/// A request whose fields come from the arguments of the same names, then from the values given.
macro_rules! request {
    ($message:ident, $args:expr $(, $field:ident)* $(; $($other:ident: $value:expr),*)?) => {{
        #[allow(clippy::needless_update)]
        let request = tenon_sdk::proto::$message {
            $($field: $args.get(stringify!($field)),)*
            $($($other: $value,)*)?
            ..Default::default()
        };
        request
    }};
}
pub(crate) use request;

/// An object of a message's fields, by their own names, then of the values given.
macro_rules! fields {
    ($message:expr $(, $field:ident)* $(; $($other:literal: $value:expr),*)?) => {
        serde_json::json!({ $(stringify!($field): $message.$field,)* $($($other: $value,)*)? })
    };
}
pub(crate) use fields;

/// The items of every page of a stub's list.
macro_rules! all_pages {
    ($stub:ident.$method:ident($request:expr).$items:ident) => {{
        let (mut request, mut items) = ($request, Vec::new());
        loop {
            let page = $stub.$method(request.clone()).await?.into_inner();
            items.extend(page.$items);
            if page.next_page_token.is_empty() {
                break items;
            }
            request.page_token = page.next_page_token;
        }
    }};
}
pub(crate) use all_pages;

/// Arguments by name.
pub struct Args(pub Value);

impl Args {
    /// The argument, or its type's default if it is not given.
    pub fn get<T: DeserializeOwned + Default>(&self, name: &str) -> T {
        match &self.0[name] {
            Value::Null => T::default(),
            value => T::deserialize(value).unwrap_or_else(|error| panic!("{name}: {error}")),
        }
    }

    pub fn text(&self, name: &str) -> &str {
        self.optional(name).unwrap_or_default()
    }

    pub fn optional(&self, name: &str) -> Option<&str> {
        self.0[name].as_str()
    }

    fn time(&self, name: &str) -> Option<Timestamp> {
        let parse = |text: &str| text.parse().expect("a time in RFC 3339");
        self.optional(name).map(parse)
    }

    fn json(&self, name: &str) -> Option<String> {
        self.0.get(name).map(Value::to_string)
    }
}

pub async fn invoke(client: &Client, member: &str, args: &Args) -> Result<Value, Error> {
    let client = &match args.optional("stack_id") {
        Some(id) => client.on_stack(id),
        None => client.clone(),
    };
    match member.split_once('.') {
        None => memory::invoke(client, member, args).await,
        Some(("graph", name)) => graph::invoke(client, name, args).await,
        Some(("llm", name)) => services::llm(client, name, args).await,
        Some(("search", mode)) => services::search(client, mode, args).await,
        Some(("imports", name)) => services::imports(client, name, args).await,
        Some(("operations", name)) => services::operations(client, name, args).await,
        Some(("tools", "call")) => client.call_tool(args.text("tool"), &args.0["input"]).await,
        Some(("tools", "call_binary")) => call_binary(client, args).await,
        Some(("tools", "list")) => {
            let tools = client.list_tools(args.optional("category")).await?;
            Ok(each(tools, |tool| json!(tool.id)))
        }
        Some(("workflows", "run")) => {
            client
                .run_workflow(args.text("name"), &args.0["input"])
                .await
        }
        _ => Err(unknown(member)),
    }
}

#[derive(Serialize, Deserialize)]
struct Parts {
    parts: Vec<Part>,
}

#[derive(Serialize, Deserialize)]
struct Part {
    data: Binary,
}

async fn call_binary(client: &Client, args: &Args) -> Result<Value, Error> {
    let texts = args.get::<Vec<String>>("texts").into_iter();
    let parts = texts
        .map(|text| Part {
            data: text.into_bytes().into(),
        })
        .collect();
    let output: Parts = client.call_tool(args.text("tool"), Parts { parts }).await?;
    Ok(each(output.parts, |part| {
        json!(String::from_utf8_lossy(&part.data))
    }))
}

fn each<T>(items: Vec<T>, convert: impl Fn(T) -> Value) -> Value {
    items.into_iter().map(convert).collect()
}

fn parsed(text: &str) -> Value {
    serde_json::from_str(text).unwrap_or_default()
}

fn unknown(member: &str) -> Error {
    Error::new(Code::Unimplemented, format!("There is no member {member}"))
}
