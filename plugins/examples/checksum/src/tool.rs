//! The one tool: a file's SHA-256, in constant memory.

use std::io::{self, ErrorKind};

use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tokio::{fs, io::AsyncReadExt};
use tonic::{Code, Status};

use crate::proto::{Progress, ToolDefinition};

pub const NAME: &str = "sha256";
const CHUNK_BYTES: usize = 1 << 20;

pub fn definition() -> ToolDefinition {
    let input = json!({
        "type": "object",
        "properties": {
            "path": { "type": "string", "pattern": "^/", "description": "The file's absolute path" },
            "expected": {
                "type": "string",
                "pattern": "^[0-9a-fA-F]{64}$",
                "description": "A SHA-256 to compare it with",
            },
        },
        "required": ["path"],
        "additionalProperties": false,
    });
    let output = json!({
        "type": "object",
        "properties": {
            "sha256": { "type": "string" },
            "bytes": { "type": "integer" },
            "matches": { "type": "boolean" },
        },
        "required": ["sha256", "bytes"],
    });
    ToolDefinition {
        name: NAME.into(),
        description: "Compute a file's SHA-256, and say whether it is the expected one".into(),
        input_schema_json: input.to_string(),
        output_schema_json: output.to_string(),
        read_only: true,
        idempotent: true,
        ..Default::default()
    }
}

/// The broker has already checked the input against the schema.
pub async fn run(input_json: &str, report: impl Fn(Progress)) -> Result<Value, Status> {
    let input: Value = serde_json::from_str(input_json)
        .map_err(|error| Status::invalid_argument(error.to_string()))?;
    let path = input["path"].as_str().unwrap_or_default();
    let (sha256, bytes) = hash(path, report)
        .await
        .map_err(|error| Status::new(code_of(&error), format!("Cannot read {path}: {error}")))?;
    let mut output = json!({ "sha256": sha256, "bytes": bytes });
    if let Some(expected) = input["expected"].as_str() {
        output["matches"] = expected.eq_ignore_ascii_case(&sha256).into();
    }
    Ok(output)
}

async fn hash(path: &str, report: impl Fn(Progress)) -> io::Result<(String, u64)> {
    let metadata = fs::metadata(path).await?;
    // A pipe or a device might never end.
    if !metadata.is_file() {
        return Err(io::Error::new(ErrorKind::InvalidInput, "it is not a file"));
    }
    let mut file = fs::File::open(path).await?;
    let mut chunk = vec![0; CHUNK_BYTES];
    let mut hasher = Sha256::new();
    let mut bytes = 0;
    while let length @ 1.. = file.read(&mut chunk).await? {
        hasher.update(&chunk[..length]);
        bytes += length as u64;
        report(Progress {
            done: bytes as f64,
            total: Some(metadata.len() as f64),
            ..Default::default()
        });
    }
    Ok((format!("{:x}", hasher.finalize()), bytes))
}

fn code_of(error: &io::Error) -> Code {
    match error.kind() {
        ErrorKind::NotFound | ErrorKind::NotADirectory => Code::NotFound,
        ErrorKind::PermissionDenied => Code::PermissionDenied,
        ErrorKind::InvalidInput => Code::InvalidArgument,
        _ => Code::Unknown,
    }
}
