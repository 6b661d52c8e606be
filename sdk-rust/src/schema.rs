//! A tool's schemas, from the types of its function.

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde_json::{Value, json};

/// References are followed no deeper than this, since an enum may hold itself.
const MAX_DEPTH: usize = 8;

pub fn of_input<T: JsonSchema>() -> Value {
    derive::<T>(SchemaSettings::draft2020_12().for_deserialize())
}

pub fn of_output<T: JsonSchema>() -> Value {
    derive::<T>(SchemaSettings::draft2020_12().for_serialize())
}

fn derive<T: JsonSchema>(settings: SchemaSettings) -> Value {
    let settings = settings.with_transform(RecursiveTransform(remove_number_format));
    let mut schema = settings.into_generator().into_root_schema_for::<T>();
    // The name of a Rust type says nothing to a caller.
    if schema.get("title").and_then(Value::as_str) == Some(&T::schema_name()) {
        schema.remove("title");
    }
    let mut schema = schema.to_value();
    if !allows_non_objects(&schema) {
        schema["type"] = "object".into();
    }
    schema
}

/// Formats such as `uint8` are not JSON Schema's, and `int64` has the broker report one fault twice.
fn remove_number_format(schema: &mut Schema) {
    let format = schema
        .get("format")
        .and_then(Value::as_str)
        .unwrap_or_default();
    let kind = format.trim_end_matches(|letter: char| letter.is_ascii_digit());
    if matches!(kind, "int" | "uint" | "float" | "double") {
        schema.remove("format");
    }
}

/// Whether the schema itself says that a value may be something other than an object.
pub fn allows_non_objects(schema: &Value) -> bool {
    branch_allows_non_objects(schema, schema, MAX_DEPTH)
}

fn branch_allows_non_objects(root: &Value, branch: &Value, depth: usize) -> bool {
    match &branch["type"] {
        Value::String(name) => return name != "object",
        Value::Array(names) => return names.iter().any(|name| name != "object"),
        _ if depth == 0 => return false,
        _ => {}
    }
    let reference = branch["$ref"].as_str();
    let target = reference.and_then(|reference| root.pointer(reference.strip_prefix('#')?));
    let choices = ["anyOf", "oneOf"].map(|keyword| branch[keyword].as_array());
    let mut branches = choices.into_iter().flatten().flatten().chain(target);
    branch.get("const").is_some()
        || branch.get("enum").is_some()
        || branches.any(|each| branch_allows_non_objects(root, each, depth - 1))
}

/// The schema of `{"result": …}`, around that of a value.
pub fn wrap(mut result: Value) -> Value {
    let mut wrapper = json!({ "type": "object", "required": ["result"] });
    let has_references = result.to_string().contains(r#""$ref""#);
    if let Some(keywords) = result.as_object_mut() {
        if let Some(dialect) = keywords.remove("$schema") {
            wrapper["$schema"] = dialect;
        }
        // An $id of its own keeps "#" and "#/$defs/…" pointing where they did.
        if has_references {
            keywords.entry("$id").or_insert("urn:tenon:result".into());
        }
    }
    wrapper["properties"] = json!({ "result": result });
    wrapper
}
