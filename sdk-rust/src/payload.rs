//! JSON whose binary values travel beside its text, as the protocol's [`Payload`] has them.

mod read;
mod scan;
#[cfg(test)]
mod tests;
mod write;

use crate::proto::Payload;

pub use read::{binary_from, decode};
pub use write::{binary_to, encode};

/// An input or an output that has no binary values, or whose receiver takes none.
pub fn of_text(json: String) -> Payload {
    let binary_values = Vec::new();
    Payload {
        json,
        binary_values,
    }
}

/// The length of the text with base64 in the place of each binary value, which is what limits count.
pub fn text_length(payload: &Payload) -> usize {
    let values = payload.binary_values.iter();
    let lengths = values.map(|value| value.data.len().div_ceil(3) * 4);
    payload.json.len() + lengths.sum::<usize>()
}
