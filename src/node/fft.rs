use napi::{Env, Result};
use napi_derive::napi;

use super::call::call;
use super::frame::Frame;

#[napi]
pub fn fft(env: Env, frame: Frame) -> Result<()> {
    call(env, &frame, "fft", |runtime, arguments| runtime.fft(arguments))
}
