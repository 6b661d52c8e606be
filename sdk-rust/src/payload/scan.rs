//! Finds strings in JSON text without parsing it, so that all around them stays as it was written.

use std::fmt::Write;

enum Step<'a> {
    Index(usize),
    /// The key as it is written, with its quotes. `None` until it has been read.
    Key(Option<&'a str>),
}

/// The way from the root to a value.
pub struct Path<'a>(Vec<Step<'a>>);

impl Path<'_> {
    /// `None` if a key is not Unicode, which raw JSON allows.
    pub fn to_pointer(&self) -> Option<String> {
        let mut pointer = String::new();
        for step in &self.0 {
            match step {
                Step::Index(index) => write!(pointer, "/{index}").ok()?,
                Step::Key(key) => {
                    let key: String = serde_json::from_str((*key)?).ok()?;
                    pointer.push('/');
                    pointer.push_str(&key.replace('~', "~0").replace('/', "~1"));
                }
            }
        }
        Some(pointer)
    }
}

/// Reports each string value that is written as `content`, in order, with the offset just after its
/// opening quote.
pub fn find_strings(text: &str, content: &str, mut found: impl FnMut(usize, &Path)) {
    let bytes = text.as_bytes();
    let mut path = Path(Vec::new());
    let mut index = 0;
    while let Some(byte) = bytes.get(index) {
        match (byte, path.0.last_mut()) {
            (b'{', _) => path.0.push(Step::Key(None)),
            (b'[', _) => path.0.push(Step::Index(0)),
            (b'}' | b']', _) => drop(path.0.pop()),
            (b',', Some(Step::Index(position))) => *position += 1,
            (b',', Some(Step::Key(key))) => *key = None,
            (b'"', step) => {
                let start = index + 1;
                let Some(end) = closing_quote(bytes, start) else {
                    return;
                };
                match step {
                    Some(Step::Key(key @ None)) => *key = Some(&text[index..=end]),
                    _ if &text[start..end] == content => found(start, &path),
                    _ => {}
                }
                index = end;
            }
            _ => {}
        }
        index += 1;
    }
}

fn closing_quote(bytes: &[u8], mut index: usize) -> Option<usize> {
    loop {
        match bytes.get(index)? {
            b'"' => return Some(index),
            b'\\' => index += 2,
            _ => index += 1,
        }
    }
}
