//! Bytes in JSON: a field that holds them, and results that are images or files.

use std::borrow::Cow;
use std::ops::Deref;

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::{Value, json};

use crate::payload;

pub(crate) const BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent),
);

/// Bytes that travel as they are in a call, and are a base64 string in JSON. A plain `Vec<u8>` is a
/// list of numbers.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Binary(pub Vec<u8>);

impl From<Vec<u8>> for Binary {
    fn from(bytes: Vec<u8>) -> Self {
        Self(bytes)
    }
}

impl Deref for Binary {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0
    }
}

impl AsRef<[u8]> for Binary {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

impl Serialize for Binary {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        payload::binary_to(serializer, &self.0)
    }
}

impl<'de> Deserialize<'de> for Binary {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        payload::binary_from(deserializer).map(Self)
    }
}

impl JsonSchema for Binary {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        "Binary".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": "string", "contentEncoding": "base64" })
    }
}

/// Images and files, which MCP clients show and `tenon call --save` writes out. Return it from a tool, or
/// make it a field of the output with `#[serde(flatten)]`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(description = "")]
pub struct Content {
    #[serde(rename = "_content")]
    blocks: Vec<Value>,
}

impl Content {
    /// An image, with a type such as `image/png`.
    pub fn image(data: impl AsRef<[u8]>, mime_type: &str) -> Self {
        let block = json!({ "type": "image", "mimeType": mime_type, "data": BASE64.encode(data) });
        Self {
            blocks: vec![block],
        }
    }

    /// A file, with the name to save it under.
    pub fn file(data: impl AsRef<[u8]>, name: &str, mime_type: &str) -> Self {
        let mut uri = String::from("file:///");
        for byte in name.bytes() {
            if byte.is_ascii_alphanumeric() || b"-._~".contains(&byte) {
                uri.push(byte.into());
            } else {
                uri.push_str(&format!("%{byte:02X}"));
            }
        }
        let resource = json!({ "uri": uri, "mimeType": mime_type, "blob": BASE64.encode(data) });
        Self {
            blocks: vec![json!({ "type": "resource", "resource": resource })],
        }
    }

    /// These images and files, followed by the others.
    pub fn and(mut self, others: Self) -> Self {
        self.blocks.extend(others.blocks);
        self
    }
}
