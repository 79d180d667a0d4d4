//! Exports that only the tests call.

use model::Value;
use napi::Env;
use napi_derive::napi;
use serde_json::json;

use super::frame::Frame;
use super::instance::call;

/// Lets a test see what arrives of a value, as JSON.
#[napi]
pub fn echo(env: Env, frame: Frame) -> napi::Result<String> {
    fn describe(value: Value) -> serde_json::Value {
        match value {
            Value::Text(text) => json!({ "text": text }),
            Value::Data(data) => {
                json!({ "class": data.class, "byteLength": data.byte_length, "bytes": data.bytes })
            }
            Value::List(items) => items.map(describe).collect(),
            Value::Object(object) => {
                object.entries().map(|(name, item)| (name.to_owned(), describe(item))).collect()
            }
            other => other.to_string().into(),
        }
    }
    call(env, &frame, "echo", |_, [value]| Ok(describe(value).to_string()))
}

/// Lets a test see a panic become an error.
#[napi]
pub fn panic(env: Env, frame: Frame) -> napi::Result<()> {
    call(env, &frame, "panic", |_, []| std::panic::resume_unwind(Box::new("a deliberate panic")))
}
