//! The one error type, and its ways to and from the wire.

use std::error::Error as StdError;
use std::{fmt, iter};

use prost::Message;
use tonic::{Code, ConnectError, Status};

use crate::proto::{Failure, StatusDetails, Violation};

const MAX_VIOLATIONS: usize = 20;
const MAX_TEXT_BYTES: usize = 16 << 10;
const MAX_DETAILS_BYTES: usize = 512 << 10;

/// What a tool, a hook or a command returns. `?` works on any error. An [`Error`] or a stub's status keeps
/// its code, also as the source of another error, and the rest are [`Code::Unknown`].
pub type HandlerResult<T = ()> = Result<T, Box<dyn StdError + Send + Sync>>;

/// Any failure in Tenon. A handler returns one to choose its caller's code.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Error {
    pub code: Code,
    pub message: String,
    /// The faults in an input or output.
    pub violations: Vec<Violation>,
    /// Anything more that a caller can act on, as JSON text, or empty.
    pub details_json: String,
    /// A stable name for the cause, from [`crate::reason`]. The broker sets it.
    pub reason: String,
    /// False when no plugin saw the call, so that a retry is safe.
    pub may_have_run: bool,
}

impl Error {
    pub fn new(code: Code, message: impl Into<String>) -> Self {
        Self {
            code,
            message: message.into(),
            violations: Vec::new(),
            details_json: String::new(),
            reason: String::new(),
            may_have_run: false,
        }
    }

    /// Adds a fault at `path`, a JSON Pointer into the input.
    pub fn with_violation(mut self, path: impl Into<String>, message: impl Into<String>) -> Self {
        self.violations.push(Violation {
            path: path.into(),
            message: message.into(),
        });
        self
    }

    pub fn with_details(mut self, details: serde_json::Value) -> Self {
        self.details_json = details.to_string();
        self
    }

    /// Converts what a handler returned, and keeps the words that were wrapped around an [`Error`].
    pub(crate) fn from_handler(error: &(dyn StdError + 'static)) -> Self {
        let mut message = String::new();
        for cause in causes(error) {
            let known = match cause.downcast_ref::<Status>() {
                Some(status) => Some(Self::from(status.clone())),
                None => cause.downcast_ref::<Self>().cloned(),
            };
            if let Some(known) = known {
                append(&mut message, &known.message);
                return Self { message, ..known };
            }
            append(&mut message, &cause.to_string());
        }
        Self::new(Code::Unknown, message)
    }

    /// The failure is bounded whatever the error, since a message that is too large ends the stream.
    pub(crate) fn into_failure(mut self) -> Failure {
        if self.details_json.len() > MAX_DETAILS_BYTES {
            self.details_json.clear();
        }
        let violations = self.violations.into_iter().take(MAX_VIOLATIONS);
        let violations = violations.map(|each| Violation {
            path: shortened(each.path),
            message: shortened(each.message),
        });
        Failure {
            code: self.code as u32,
            message: shortened(self.message),
            violations: violations.collect(),
            details_json: self.details_json,
            ..Default::default()
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl StdError for Error {}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        Self {
            code: match failure.code {
                0 => Code::Unknown,
                code => Code::from_i32(code as i32),
            },
            message: failure.message,
            violations: failure.violations,
            details_json: failure.details_json,
            reason: failure.reason,
            may_have_run: failure.may_have_run,
        }
    }
}

impl From<Status> for Error {
    fn from(status: Status) -> Self {
        let details = StatusDetails::decode(status.details()).unwrap_or_default();
        let mut details = details.details.iter();
        let failure = details.find(|any| any.type_url.ends_with("/tenon.v1.Failure"));
        if let Some(Ok(failure)) = failure.map(|any| Failure::decode(any.value.as_slice())) {
            return failure.into();
        }
        // A status has a source only when the transport made it, and not the broker.
        let mut error = match status.source() {
            Some(cause) => Self::new(
                Code::Unavailable,
                format!("Cannot reach the broker: {}", Self::from_handler(cause)),
            ),
            None => Self::new(status.code(), status.message()),
        };
        error.may_have_run = !causes(&status).any(|cause| cause.is::<ConnectError>());
        error
    }
}

fn causes<'a>(
    error: &'a (dyn StdError + 'static),
) -> impl Iterator<Item = &'a (dyn StdError + 'static)> {
    iter::successors(Some(error), |&error| error.source())
}

/// Some errors repeat their source's words, and some leave them to whoever reports the chain.
fn append(message: &mut String, cause: &str) {
    if message.is_empty() {
        message.push_str(cause);
    } else if !message.contains(cause) {
        message.push_str(": ");
        message.push_str(cause);
    }
}

/// Cuts text for people to a length that is safe to send.
pub(crate) fn shortened(mut text: String) -> String {
    let mut length = text.len().min(MAX_TEXT_BYTES);
    while !text.is_char_boundary(length) {
        length -= 1;
    }
    text.truncate(length);
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Debug)]
    struct Wrapper(Error);

    impl fmt::Display for Wrapper {
        fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
            formatter.write_str("Cannot lend")
        }
    }

    impl StdError for Wrapper {
        fn source(&self) -> Option<&(dyn StdError + 'static)> {
            Some(&self.0)
        }
    }

    #[test]
    fn a_wrapped_error_keeps_its_code_and_all_the_words() {
        let error = Error::from_handler(&Wrapper(Error::new(Code::NotFound, "no such book")));
        let expected = Error::new(Code::NotFound, "Cannot lend: no such book");
        assert_eq!(error, expected);
    }

    #[test]
    fn a_long_message_is_cut_between_characters() {
        let failure = Error::new(Code::Unknown, "本".repeat(10_000)).into_failure();
        assert_eq!(failure.message, "本".repeat(MAX_TEXT_BYTES / 3));
    }
}
