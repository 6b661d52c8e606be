//! JSON text to and from the author's types, with the path of whatever does not fit.

use serde::{Serialize, de::DeserializeOwned};
use serde_path_to_error::Segment;
use tonic::Code;

use crate::finite::FiniteCheck;
use crate::proto::Payload;
use crate::{Error, payload};

/// The digits of the largest 128-bit integer.
const MAX_INTEGER_DIGITS: usize = 39;

/// A value that does not fit, and the JSON Pointer to it.
#[derive(Debug)]
pub struct Mismatch {
    path: String,
    message: String,
}

impl Mismatch {
    pub fn at(path: &str, message: &str) -> Self {
        let (path, message) = (path.into(), message.into());
        Self { path, message }
    }

    fn new(located: serde_path_to_error::Error<serde_json::Error>) -> Self {
        let (path, error) = (located.path(), located.inner());
        let path = path.iter().map(|segment| match segment {
            Segment::Seq { index } => format!("/{index}"),
            Segment::Map { key } | Segment::Enum { variant: key } => {
                format!("/{}", key.replace('~', "~0").replace('/', "~1"))
            }
            Segment::Unknown => String::new(),
        });
        let position = format!(" at line {} column {}", error.line(), error.column());
        Self {
            path: path.collect(),
            message: error.to_string().trim_end_matches(&position).into(),
        }
    }

    pub fn into_error(self, code: Code, summary: &str) -> Error {
        let fault = format!("{} {}", self.path, self.message);
        Error::new(code, format!("{summary}: {}", fault.trim_start()))
            .with_violation(self.path, self.message)
    }
}

/// Reads an object, of which the protocol writes an empty one as no text at all.
pub fn decode<T: DeserializeOwned>(text: &str) -> Result<T, Mismatch> {
    let text = if text.is_empty() { "{}" } else { text };
    serde_json::from_str(text).or_else(|_| {
        // JSON Schema counts 2.0 and 1e3 as integers, and serde does not.
        let text = with_plain_integers(text);
        serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(&text))
            .map_err(Mismatch::new)
    })
}

pub fn encode<T: Serialize>(value: &T) -> Result<String, Mismatch> {
    let text = serde_json::to_string(value).or_else(|_| {
        // Tracking the path takes time, so it is left until something has failed.
        let mut bytes = Vec::new();
        serde_path_to_error::serialize(value, &mut serde_json::Serializer::new(&mut bytes))
            .map(|()| String::from_utf8_lossy(&bytes).into_owned())
            .map_err(Mismatch::new)
    })?;
    check_finite(value, &text)?;
    Ok(text)
}

/// serde_json writes NaN and the infinities as null, so a value whose text has one is looked at again.
pub fn check_finite<T: Serialize>(value: &T, text: &str) -> Result<(), Mismatch> {
    if text.contains("null") {
        serde_path_to_error::serialize(value, FiniteCheck).map_err(Mismatch::new)?;
    }
    Ok(())
}

fn encode_for<T: Serialize>(value: &T, accepts_binary: bool) -> Result<Payload, Mismatch> {
    match accepts_binary {
        true => payload::encode(value),
        false => encode(value).map(payload::of_text),
    }
}

/// Writes the input of a tool or a workflow, for which `()` stands for the empty object.
pub fn encode_input<T: Serialize>(input: &T, accepts_binary: bool) -> Result<Payload, Error> {
    match encode_for(input, accepts_binary) {
        Ok(input) if input.json == "null" => Ok(payload::of_text("{}".into())),
        Ok(input) => Ok(input),
        Err(fault) => Err(fault.into_error(Code::InvalidArgument, "The input is not JSON")),
    }
}

/// Reads the output of a tool or a workflow that has run.
pub fn decode_output<T: DeserializeOwned>(name: &str, output: &Payload) -> Result<T, Error> {
    payload::decode(output).map_err(|fault| {
        let summary = format!("The output of {name} does not fit its type");
        let mut error = fault.into_error(Code::Internal, &summary);
        error.may_have_run = true;
        error
    })
}

/// Makes an object of any value, as every result is one on the wire.
pub fn encode_output<T: Serialize>(
    value: &T,
    always_wrap: bool,
    accepts_binary: bool,
) -> Result<Payload, Error> {
    let mut output = encode_for(value, accepts_binary)
        .map_err(|fault| fault.into_error(Code::Internal, "The result is not JSON"))?;
    if always_wrap || !output.json.starts_with('{') {
        output.json = format!(r#"{{"result":{}}}"#, output.json);
        for value in &mut output.binary_values {
            value.path.insert_str(0, "/result");
        }
    }
    Ok(output)
}

/// The result of a hook, which is always text.
pub fn encode_result<T: Serialize>(value: &T) -> Result<String, Error> {
    Ok(encode_output(value, false, false)?.json)
}

fn with_plain_integers(text: &str) -> String {
    let bytes = text.as_bytes();
    let mut plain = String::with_capacity(text.len());
    let (mut copied, mut index, mut in_string) = (0, 0, false);
    while index < bytes.len() {
        let mut length = 1;
        match bytes[index] {
            b'"' => in_string = !in_string,
            b'\\' => length = 2,
            b'0'..=b'9' if !in_string => {
                let is_numeric = |byte: &&u8| b"0123456789.eE+-".contains(byte);
                length = bytes[index..].iter().take_while(is_numeric).count();
                if let Some(integer) = plain_integer(&text[index..index + length]) {
                    let before = &text[copied..index];
                    // serde_json reads -0 as a float.
                    let sign = usize::from(integer == "0" && before.ends_with('-'));
                    plain.push_str(&before[..before.len() - sign]);
                    plain.push_str(&integer);
                    copied = index + length;
                }
            }
            _ => {}
        }
        index += length;
    }
    plain + &text[copied..]
}

/// The digits of a number without a sign, if it is whole and short enough for an integer type.
fn plain_integer(number: &str) -> Option<String> {
    let (mantissa, exponent) = number.split_once(['e', 'E']).unwrap_or((number, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits = format!("{whole}{fraction}");
    let digits = digits.trim_start_matches('0');
    let significant = digits.trim_end_matches('0');
    if significant.is_empty() {
        return Some("0".into());
    }
    let zeros = i64::from(exponent.parse::<i32>().ok()?) - fraction.len() as i64
        + (digits.len() - significant.len()) as i64;
    let zeros = usize::try_from(zeros).ok()?;
    (significant.len() + zeros <= MAX_INTEGER_DIGITS)
        .then(|| format!("{significant}{}", "0".repeat(zeros)))
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    #[test]
    fn whole_numbers_are_integers_however_they_are_written() {
        let text = r#"[[1.0, -2e1, 1500e-2, -0.0, 9007199254740993.0], "\"1.0\\", 2.5, 1e300]"#;
        let read: (Vec<i64>, String, f64, f64) = decode(text).unwrap();
        let integers = vec![1, -20, 15, 0, 9007199254740993];
        assert_eq!(read, (integers, r#""1.0\"#.into(), 2.5, 1e300));
    }

    #[test]
    fn a_value_that_does_not_fit_has_its_path() {
        let fault = decode::<BTreeMap<String, Vec<u8>>>(r#"{"a/b": [1.0, 256]}"#).unwrap_err();
        assert_eq!(fault.path, "/a~1b/1");
        assert_eq!(fault.message, "invalid value: integer `256`, expected u8");
    }

    #[test]
    fn what_json_cannot_hold_is_an_error_with_its_path() {
        let means = BTreeMap::from([("means", [None, Some(f64::NAN)])]);
        assert_eq!(
            encode_result(&means).unwrap_err().message,
            "The result is not JSON: /means/1 is NaN, which JSON cannot hold"
        );
        let grid = BTreeMap::from([("grid", BTreeMap::from([((0, 0), 1)]))]);
        assert_eq!(
            encode_result(&grid).unwrap_err().message,
            "The result is not JSON: /grid key must be a string"
        );
        assert_eq!(encode(&(None::<f32>, 0.5)).unwrap(), "[null,0.5]");
    }
}
