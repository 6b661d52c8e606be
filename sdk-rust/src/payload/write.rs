//! Writes a value with its binary values beside the text.

use std::any::type_name;
use std::cell::Cell;
use std::io;

use base64::Engine;
use base64::display::Base64Display;
use serde::{Serialize, Serializer};
use serde_json::ser::{CompactFormatter, Formatter};

use super::{of_text, scan};
use crate::binary::BASE64;
use crate::json::{self, Mismatch};
use crate::proto::{BinaryValue, Payload};

/// The protocol's limit. Any more are written as base64.
const MAX_VALUES: usize = 10_000;
/// Each path repeats its keys, so without a limit a value within the broker's limits could make a
/// message that is past them.
const MAX_PATH_BYTES: usize = 256 << 10;
/// Stands for a binary value until its path is known. JSON text cannot hold this character unescaped, so
/// nothing that an author writes looks like it.
const MARK: &str = "\0";

thread_local! {
    /// Tells the bytes of a `Binary` from those of other types, which JSON has as a list of numbers.
    static IS_BINARY: Cell<bool> = const { Cell::new(false) };
}

type Writer<'a> = serde_json::Serializer<&'a mut Vec<u8>, Collector<'a>>;

/// Writes a `Binary`: as bytes for [`encode`], and as base64 for any other serializer.
pub fn binary_to<S: Serializer>(serializer: S, bytes: &[u8]) -> Result<S::Ok, S::Error> {
    // Serde has no way to ask a serializer what it is, and a `TypeId` needs a type that borrows nothing.
    if type_name::<S>() != type_name::<&mut Writer>() {
        return serializer.collect_str(&Base64Display::new(bytes, &BASE64));
    }
    IS_BINARY.set(true);
    serializer.serialize_bytes(bytes)
}

struct Collector<'a>(&'a mut Vec<Vec<u8>>);

impl Formatter for Collector<'_> {
    fn write_byte_array<W>(&mut self, writer: &mut W, bytes: &[u8]) -> io::Result<()>
    where
        W: io::Write + ?Sized,
    {
        if !IS_BINARY.take() {
            return CompactFormatter.write_byte_array(writer, bytes);
        }
        self.0.push(bytes.to_vec());
        write!(writer, "\"{MARK}\"")
    }
}

pub fn encode<T: Serialize>(value: &T) -> Result<Payload, Mismatch> {
    let (mut bytes, mut values) = (Vec::with_capacity(128), Vec::new());
    let mut writer = Writer::with_formatter(&mut bytes, Collector(&mut values));
    let written = value.serialize(&mut writer);
    let (Ok(()), Ok(text)) = (written, String::from_utf8(bytes)) else {
        // This fails too, and says where.
        return json::encode(value).map(of_text);
    };
    json::check_finite(value, &text)?;
    Ok(match values.is_empty() {
        true => of_text(text),
        false => replace_marks(&text, values),
    })
}

fn replace_marks(text: &str, values: Vec<Vec<u8>>) -> Payload {
    let mut payload = of_text(String::with_capacity(text.len()));
    let mut values = values.into_iter();
    let (mut copied, mut path_bytes) = (0, 0);
    scan::find_strings(text, MARK, |offset, path| {
        let data = values.next().unwrap_or_default();
        payload.json.push_str(&text[copied..offset]);
        copied = offset + MARK.len();
        let has_room = payload.binary_values.len() < MAX_VALUES && path_bytes <= MAX_PATH_BYTES;
        let path = has_room.then(|| path.to_pointer()).flatten();
        path_bytes += path.as_ref().map_or(0, String::len);
        match path.filter(|_| path_bytes <= MAX_PATH_BYTES) {
            Some(path) => {
                let data = data.into();
                payload.binary_values.push(BinaryValue { path, data });
            }
            None => BASE64.encode_string(data, &mut payload.json),
        }
    });
    payload.json.push_str(&text[copied..]);
    payload
}
