//! Reads a value whose binary values lie beside the text.
//!
//! serde_json reads the text, and lends each string as a slice of it. A placeholder is known by that
//! slice's address, so no other string can be taken for one.

use std::any::type_name;
use std::cell::OnceCell;
use std::collections::HashMap;
use std::fmt;

use base64::Engine;
use serde::de::{
    self, Deserialize, DeserializeOwned, DeserializeSeed, Deserializer, EnumAccess, MapAccess,
    SeqAccess, VariantAccess, Visitor,
};
use serde_json::de::StrRead;
use serde_json::value::RawValue;

use super::scan;
use crate::binary::BASE64;
use crate::json::{self, Mismatch};
use crate::proto::Payload;

/// The name under which a `Binary` asks for its bytes.
const BINARY: &str = "$tenon::Binary";
/// The name under which a `RawValue` asks serde_json for its text.
const RAW_VALUE: &str = "$serde_json::private::RawValue";

type Name = &'static str;
type Names = &'static [&'static str];
type Reader<'a> = Filled<'a, &'a mut serde_json::Deserializer<StrRead<'a>>>;

pub fn decode<T: DeserializeOwned>(payload: &Payload) -> Result<T, Mismatch> {
    if payload.binary_values.is_empty() {
        return json::decode(&payload.json);
    }
    let slots = locate(payload)?;
    let mut reader = serde_json::Deserializer::from_str(&payload.json);
    let value = T::deserialize(Filled(&mut reader, &slots));
    // The plain way also reads 2.0 as an integer, and says where a value does not fit.
    value
        .and_then(|value| reader.end().map(|()| value))
        .or_else(|_| json::decode(&with_base64(&payload.json, &slots)))
}

/// Reads a `Binary`: from its bytes in [`decode`], and from base64 for any other deserializer. That
/// includes the buffer of a flattened field or of an untagged enum, which a `String` may read too.
pub fn binary_from<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<u8>, D::Error> {
    // Serde has no way to ask a deserializer what it is, and a `TypeId` needs a type that borrows nothing.
    if type_name::<D>() == type_name::<Reader>() {
        return deserializer.deserialize_newtype_struct(BINARY, BytesVisitor);
    }
    BytesVisitor.visit_str(&String::deserialize(deserializer)?)
}

struct BytesVisitor;

impl Visitor<'_> for BytesVisitor {
    type Value = Vec<u8>;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a string")
    }

    fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Vec<u8>, E> {
        Ok(bytes.to_vec())
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Vec<u8>, E> {
        let bytes = BASE64.decode(text);
        bytes.map_err(|error| E::custom(format!("must be base64: {error}")))
    }
}

/// A binary value and its placeholder.
struct Slot<'a> {
    /// The address just after the placeholder's opening quote.
    address: usize,
    data: &'a [u8],
    /// Keeps what is lent in its place: its base64, or the raw JSON in which it is the first slot.
    text: OnceCell<String>,
}

/// The slots in the order of the text.
fn locate(payload: &Payload) -> Result<Vec<Slot<'_>>, Mismatch> {
    let values = payload.binary_values.iter();
    let mut unplaced: HashMap<_, _> = values.map(|each| (&*each.path, &*each.data)).collect();
    let mut slots = Vec::with_capacity(unplaced.len());
    scan::find_strings(&payload.json, "", |offset, path| {
        if unplaced.is_empty() {
            return;
        }
        if let Some(data) = path.to_pointer().and_then(|path| unplaced.remove(&*path)) {
            slots.push(Slot {
                address: payload.json.as_ptr().addr() + offset,
                data,
                text: OnceCell::new(),
            });
        }
    });
    match unplaced.into_keys().min() {
        Some(path) => Err(Mismatch::at(path, "is not the place of a binary value")),
        None => Ok(slots),
    }
}

/// `text` is the part of the payload's text in which the slots lie.
fn with_base64(text: &str, slots: &[Slot]) -> String {
    let (mut whole, mut copied) = (String::new(), 0);
    for slot in slots {
        let offset = slot.address - text.as_ptr().addr();
        whole.push_str(&text[copied..offset]);
        BASE64.encode_string(slot.data, &mut whole);
        copied = offset;
    }
    whole + &text[copied..]
}

fn slots_in<'a>(slots: &'a [Slot<'a>], text: &[u8]) -> &'a [Slot<'a>] {
    let start = text.as_ptr().addr();
    let slots = &slots[slots.partition_point(|slot| slot.address < start)..];
    &slots[..slots.partition_point(|slot| slot.address <= start + text.len())]
}

fn base64_of<'a>(slots: &'a [Slot<'a>], string: &[u8]) -> Option<&'a str> {
    let slot = slots_in(slots, string).first()?;
    Some(slot.text.get_or_init(|| BASE64.encode(slot.data)))
}

/// Any of serde's parts, with the placeholders filled in at every depth below it.
struct Filled<'a, T>(T, &'a [Slot<'a>]);

macro_rules! pass_visitor {
    ($($method:ident($($name:ident: $type:ty),*))*) => {
        $(fn $method<V: Visitor<'de>>(self, $($name: $type,)* visitor: V) -> Result<V::Value, Self::Error> {
            self.0.$method($($name,)* Filled(visitor, self.1))
        })*
    };
}

impl<'de, D: Deserializer<'de>> Deserializer<'de> for Filled<'de, D> {
    type Error = D::Error;

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        name: Name,
        visitor: V,
    ) -> Result<V::Value, D::Error> {
        let Self(inner, slots) = self;
        match name {
            BINARY => inner.deserialize_str(BinaryReader(visitor, slots)),
            RAW_VALUE => {
                let mut text = <&RawValue>::deserialize(inner)?.get();
                let within = slots_in(slots, text.as_bytes());
                if let Some(first) = within.first() {
                    text = first.text.get_or_init(|| with_base64(text, within));
                }
                serde_json::Deserializer::from_str(text)
                    .deserialize_newtype_struct(name, visitor)
                    .map_err(de::Error::custom)
            }
            _ => inner.deserialize_newtype_struct(name, Filled(visitor, slots)),
        }
    }

    pass_visitor! {
        deserialize_i8() deserialize_i16() deserialize_i32() deserialize_i64() deserialize_i128()
        deserialize_u8() deserialize_u16() deserialize_u32() deserialize_u64() deserialize_u128()
        deserialize_f32() deserialize_f64() deserialize_bool() deserialize_char()
        deserialize_str() deserialize_string() deserialize_bytes() deserialize_byte_buf()
        deserialize_any() deserialize_ignored_any() deserialize_identifier()
        deserialize_option() deserialize_unit() deserialize_unit_struct(name: Name)
        deserialize_seq() deserialize_tuple(length: usize)
        deserialize_tuple_struct(name: Name, length: usize)
        deserialize_map() deserialize_struct(name: Name, fields: Names)
        deserialize_enum(name: Name, variants: Names)
    }
}

/// Gives a `Binary` the bytes of a placeholder, and any other string as it is.
struct BinaryReader<'a, V>(V, &'a [Slot<'a>]);

impl<'de, V: Visitor<'de>> Visitor<'de> for BinaryReader<'de, V> {
    type Value = V::Value;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.0.expecting(formatter)
    }

    fn visit_str<E: de::Error>(self, string: &str) -> Result<V::Value, E> {
        match slots_in(self.1, string.as_bytes()).first() {
            Some(slot) => self.0.visit_bytes(slot.data),
            None => self.0.visit_str(string),
        }
    }
}

macro_rules! pass_value {
    ($($method:ident($($name:ident: $type:ty)?))*) => {
        $(fn $method<E: de::Error>(self $(, $name: $type)?) -> Result<V::Value, E> {
            self.0.$method($($name)?)
        })*
    };
}

macro_rules! pass_access {
    ($($method:ident($access:ident))*) => {
        $(fn $method<A: $access<'de>>(self, access: A) -> Result<V::Value, A::Error> {
            self.0.$method(Filled(access, self.1))
        })*
    };
}

impl<'de, V: Visitor<'de>> Visitor<'de> for Filled<'de, V> {
    type Value = V::Value;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.0.expecting(formatter)
    }

    fn visit_borrowed_str<E: de::Error>(self, string: &'de str) -> Result<V::Value, E> {
        let base64 = base64_of(self.1, string.as_bytes());
        self.0.visit_borrowed_str(base64.unwrap_or(string))
    }

    fn visit_borrowed_bytes<E: de::Error>(self, string: &'de [u8]) -> Result<V::Value, E> {
        let base64 = base64_of(self.1, string).map(str::as_bytes);
        self.0.visit_borrowed_bytes(base64.unwrap_or(string))
    }

    // Serde's defaults lead the narrower types to these.
    pass_value! {
        visit_i64(value: i64) visit_i128(value: i128) visit_u64(value: u64) visit_u128(value: u128)
        visit_f64(value: f64) visit_bool(value: bool) visit_none() visit_unit()
        visit_str(value: &str) visit_string(value: String) visit_bytes(value: &[u8])
    }

    pass_access! {
        visit_some(Deserializer) visit_newtype_struct(Deserializer)
        visit_seq(SeqAccess) visit_map(MapAccess) visit_enum(EnumAccess)
    }
}

impl<'de, S: DeserializeSeed<'de>> DeserializeSeed<'de> for Filled<'de, S> {
    type Value = S::Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<S::Value, D::Error> {
        self.0.deserialize(Filled(deserializer, self.1))
    }
}

impl<'de, A: SeqAccess<'de>> SeqAccess<'de> for Filled<'de, A> {
    type Error = A::Error;

    fn next_element_seed<S>(&mut self, seed: S) -> Result<Option<S::Value>, A::Error>
    where
        S: DeserializeSeed<'de>,
    {
        self.0.next_element_seed(Filled(seed, self.1))
    }
}

impl<'de, A: MapAccess<'de>> MapAccess<'de> for Filled<'de, A> {
    type Error = A::Error;

    fn next_key_seed<S>(&mut self, seed: S) -> Result<Option<S::Value>, A::Error>
    where
        S: DeserializeSeed<'de>,
    {
        self.0.next_key_seed(seed)
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, A::Error> {
        self.0.next_value_seed(Filled(seed, self.1))
    }
}

impl<'de, A: EnumAccess<'de>> EnumAccess<'de> for Filled<'de, A> {
    type Error = A::Error;
    type Variant = Filled<'de, A::Variant>;

    fn variant_seed<S>(self, seed: S) -> Result<(S::Value, Self::Variant), A::Error>
    where
        S: DeserializeSeed<'de>,
    {
        let (name, variant) = self.0.variant_seed(Filled(seed, self.1))?;
        Ok((name, Filled(variant, self.1)))
    }
}

impl<'de, A: VariantAccess<'de>> VariantAccess<'de> for Filled<'de, A> {
    type Error = A::Error;

    fn unit_variant(self) -> Result<(), A::Error> {
        self.0.unit_variant()
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value, A::Error> {
        self.0.newtype_variant_seed(Filled(seed, self.1))
    }

    pass_visitor! { tuple_variant(length: usize) struct_variant(fields: Names) }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Binary, payload};

    #[test]
    fn a_binary_gets_the_bytes_with_no_base64_between() {
        type Nested = HashMap<String, Vec<Option<Result<Binary, ()>>>>;
        let value = Nested::from([("a".into(), vec![Some(Ok(Binary(vec![1, 2])))])]);
        let payload = payload::encode(&value).unwrap();
        let slots = locate(&payload).unwrap();
        let mut reader = serde_json::Deserializer::from_str(&payload.json);
        let read = Nested::deserialize(Filled(&mut reader, &slots));
        assert_eq!(read.unwrap(), value);
        assert_eq!(slots[0].text.get(), None);
    }
}
