//! A tool: a typed function, and what the broker is told about it.

use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;
use tonic::Code;

use crate::calling::milliseconds;
use crate::proto::{Payload, ToolDefinition};
use crate::{Call, Error, HandlerResult, json, payload, schema};

pub(crate) type HandlerFuture<T> = Pin<Box<dyn Future<Output = HandlerResult<T>> + Send>>;

/// Takes the input, whether to wrap the result, and whether the caller accepts binary values.
type Run = dyn Fn(Call, Payload, bool, bool) -> Result<HandlerFuture<Payload>, Error> + Send + Sync;

/// Something that a plugin can be asked to do. Its id is `<namespace>.<name>`.
#[derive(Clone)]
#[must_use]
pub struct Tool {
    pub(crate) definition: ToolDefinition,
    run: Arc<Run>,
    /// All results of such a tool are wrapped, so that they have one shape.
    wraps_result: bool,
    pub(crate) takes_object: bool,
}

impl Tool {
    /// Makes a tool whose schemas follow from `In` and `Out`. `()` is the input of a tool that takes none.
    /// A result that is not an object becomes `{"result": …}`.
    pub fn new<In, Out, Fut>(
        name: impl Into<String>,
        handler: impl Fn(Call, In) -> Fut + Send + Sync + 'static,
    ) -> Self
    where
        In: DeserializeOwned + JsonSchema,
        Out: Serialize + JsonSchema,
        Fut: Future<Output = HandlerResult<Out>> + Send + 'static,
    {
        let mut input_schema = schema::of_input::<In>();
        let takes_nothing = input_schema["type"] == "null";
        if takes_nothing {
            input_schema["type"] = "object".into();
        }
        let run: Arc<Run> = Arc::new(move |call, input, wrap, accepts_binary| {
            let input = match takes_nothing {
                true => json::decode("null"),
                false => payload::decode(&input),
            };
            let input =
                input.map_err(|fault| fault.into_error(Code::InvalidArgument, "Invalid input"))?;
            let output = handler(call, input);
            Ok(Box::pin(async move {
                Ok(json::encode_output(&output.await?, wrap, accepts_binary)?)
            }))
        });
        let tool = Self {
            definition: ToolDefinition {
                name: name.into(),
                ..Default::default()
            },
            run,
            wraps_result: false,
            takes_object: true,
        };
        tool.input_schema(input_schema)
            .output_schema(schema::of_output::<Out>())
    }

    pub fn description(mut self, description: impl Into<String>) -> Self {
        self.definition.description = description.into();
        self
    }

    /// For people to read, such as "Text Summarizer".
    pub fn title(mut self, title: impl Into<String>) -> Self {
        self.definition.title = title.into();
        self
    }

    /// The plugin's name by default.
    pub fn namespace(mut self, namespace: impl Into<String>) -> Self {
        self.definition.namespace = namespace.into();
        self
    }

    /// The namespace by default.
    pub fn category(mut self, category: impl Into<String>) -> Self {
        self.definition.category = category.into();
        self
    }

    /// Inputs that the tool accepts. `tenon plugin verify` calls it with them.
    pub fn examples(mut self, inputs: impl IntoIterator<Item = Value>) -> Self {
        let texts = inputs.into_iter().map(|input| input.to_string());
        self.definition.examples_json = texts.collect();
        self
    }

    /// A JSON Schema in place of what the input's type gives.
    pub fn input_schema(mut self, schema: Value) -> Self {
        self.takes_object = schema["type"].as_str().is_none_or(|name| name == "object");
        self.definition.input_schema_json = schema.to_string();
        self
    }

    /// A JSON Schema in place of what the output's type gives.
    pub fn output_schema(mut self, mut schema: Value) -> Self {
        self.wraps_result = schema::allows_non_objects(&schema);
        if self.wraps_result {
            schema = schema::wrap(schema);
        }
        self.definition.output_schema_json = schema.to_string();
        self
    }

    pub fn read_only(mut self) -> Self {
        self.definition.read_only = true;
        self
    }

    /// Says that running it twice does no more than running it once.
    pub fn idempotent(mut self) -> Self {
        self.definition.idempotent = true;
        self
    }

    /// Says that it may delete or overwrite what cannot be brought back.
    pub fn destructive(mut self) -> Self {
        self.definition.destructive = true;
        self
    }

    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.definition.timeout_ms = Some(milliseconds(timeout));
        self
    }

    /// The trust, from 0 to 1, that a caller needs.
    pub fn min_trust(mut self, trust: f64) -> Self {
        self.definition.min_trust = Some(trust);
        self
    }

    /// Asks for [`Call::workflow_state`], which can be large.
    pub fn reads_workflow_state(mut self) -> Self {
        self.definition.reads_workflow_state = true;
        self
    }

    pub(crate) fn start(
        &self,
        call: Call,
        input: Payload,
        accepts_binary: bool,
    ) -> Result<HandlerFuture<Payload>, Error> {
        (self.run)(call, input, self.wraps_result, accepts_binary)
    }
}
