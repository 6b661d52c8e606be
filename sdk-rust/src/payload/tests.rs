//! A payload means the same as its text with base64 in it, whatever type reads or writes it.

use std::collections::BTreeMap;
use std::fmt::Debug;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::*;
use crate::proto::BinaryValue;
use crate::{Binary, json};

fn abc() -> Binary {
    Binary(b"abc".to_vec())
}

/// It has "abc", which is YWJj in base64, at each path.
fn payload(json: &str, paths: &[&str]) -> Payload {
    let values = paths.iter().map(|path| BinaryValue {
        path: path.to_string(),
        data: abc().0.into(),
    });
    Payload {
        json: json.into(),
        binary_values: values.collect(),
    }
}

fn read<T: DeserializeOwned>(json: &str, paths: &[&str]) -> T {
    decode(&payload(json, paths)).unwrap()
}

#[track_caller]
fn round_trip<T: Serialize + DeserializeOwned + PartialEq + Debug>(value: T, paths: &[&str]) {
    let written = encode(&value).unwrap();
    assert_eq!(written, payload(&written.json, paths));
    let text = serde_json::to_string(&value).unwrap();
    assert_eq!(decode::<Box<RawValue>>(&written).unwrap().get(), text);
    assert_eq!(text_length(&written), text.len());
    assert_eq!(decode::<T>(&written).unwrap(), value);
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Data {
    data: Binary,
}

#[test]
fn binary_values_lie_at_any_depth() {
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    enum Shape {
        Unit,
        One(Option<Binary>),
        Two(u128, Binary),
        Named { data: Box<Binary> },
    }
    let data = Box::new(abc());
    let shapes = vec![
        Shape::Unit,
        Shape::One(Some(abc())),
        Shape::Two(u128::MAX, abc()),
        Shape::Named { data },
    ];
    round_trip(shapes, &["/1/One", "/2/Two/1", "/3/Named/data"]);
    let keys = ["", "\"\\\n,[本", "a/~b"].map(|key| (key.to_string(), abc()));
    round_trip(BTreeMap::from(keys), &["/", "/\"\\\n,[本", "/a~1~0b"]);
    round_trip(BTreeMap::from([(7, abc())]), &["/7"]);
}

#[test]
fn other_types_get_base64() {
    let text = r#"{"text": "", "value": [{"\u0061": ""}], "raw": [1e400 , "", ""], "skipped": ""}"#;
    #[derive(Deserialize)]
    struct Input {
        text: String,
        value: Value,
        raw: Box<RawValue>,
    }
    let input: Input = read(text, &["/skipped", "/raw/2", "/text", "/value/0/a"]);
    assert_eq!(input.text, "YWJj");
    assert_eq!(input.value, json!([{ "a": "YWJj" }]));
    assert_eq!(input.raw.get(), r#"[1e400 , "", "YWJj"]"#);
}

#[test]
fn no_string_is_taken_for_a_placeholder() {
    let strings = ["", "\0", "\"\0\"", "\"\"", "\\"].map(String::from);
    round_trip((strings.clone(), abc(), strings), &["/1"]);
    let read: [Binary; 3] = read(r#"["","",""]"#, &["/1"]);
    assert_eq!(read, [Binary::default(), abc(), Binary::default()]);
}

#[test]
fn flattened_fields_and_tagged_and_untagged_enums_keep_their_meaning() {
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    #[serde(untagged)]
    enum Either {
        Sized { data: Binary, size: u64 },
        Text { data: String },
    }
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    #[serde(tag = "kind")]
    enum Tagged {
        File(Data),
    }
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    struct Outer {
        own: Binary,
        #[serde(flatten)]
        inner: Either,
    }
    let (data, size) = (abc(), u64::MAX);
    let (own, inner) = (abc(), Either::Sized { data, size });
    round_trip(Outer { own, inner }, &["/own", "/data"]);
    round_trip(Tagged::File(Data { data: abc() }), &["/data"]);
    let data = "YWJj".into();
    assert_eq!(
        read::<Either>(r#"{"data":""}"#, &["/data"]),
        Either::Text { data }
    );
}

#[test]
fn only_a_binary_that_the_sdk_writes_leaves_the_text() {
    struct Nested;
    impl Serialize for Nested {
        fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
            serializer.serialize_str(&serde_json::to_string(&abc()).unwrap())
        }
    }
    let keyed = std::collections::HashMap::from([(abc(), 1)]);
    assert_eq!(
        encode(&(abc(), Nested, json!(abc()), keyed, c"ab")).unwrap(),
        payload(r#"["","\"YWJj\"","YWJj",{"YWJj":1},[97,98]]"#, &["/0"])
    );
}

#[test]
fn values_past_the_limits_are_base64() {
    let paths: Vec<_> = (0..10_000).map(|index| format!("/{index}")).collect();
    let paths: Vec<_> = paths.iter().map(String::as_str).collect();
    round_trip(vec![abc(); 10_002], &paths);
    let key = "k".repeat(200_000);
    let first = format!("/{key}/0");
    round_trip(BTreeMap::from([(key, vec![abc(); 100])]), &[&first]);
}

#[test]
fn a_wrapped_result_has_its_values_under_result() {
    let wrapped = |json, path| Ok(payload(json, &[path]));
    let bare = json::encode_output(&abc(), false, true);
    assert_eq!(bare, wrapped(r#"{"result":""}"#, "/result"));
    let object = json::encode_output(&Data { data: abc() }, true, true);
    assert_eq!(object, wrapped(r#"{"result":{"data":""}}"#, "/result/data"));
    let text = json::encode_output(&abc(), false, false);
    assert_eq!(text, Ok(payload(r#"{"result":"YWJj"}"#, &[])));
}

#[test]
fn numbers_and_faults_are_as_in_text() {
    assert_eq!(read::<(u8, Binary)>(r#"[2.0,""]"#, &["/1"]), (2, abc()));
    let message = |fault: json::Mismatch| fault.into_error(crate::Code::Internal, "No").message;
    let fault = |json, path| message(decode::<(Binary, u8)>(&payload(json, &[path])).unwrap_err());
    assert_eq!(
        fault(r#"["",""]"#, "/1"),
        r#"No: /1 invalid type: string "YWJj", expected u8"#
    );
    assert_eq!(
        fault(r#"["",1]"#, "/1"),
        "No: /1 is not the place of a binary value"
    );
    assert_eq!(
        message(encode(&(abc(), f64::NAN)).unwrap_err()),
        "No: /1 is NaN, which JSON cannot hold"
    );
}
