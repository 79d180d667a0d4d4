//! JavaScript's memory, borrowed for one call. No user's code runs during a call, so nothing can detach it.

use std::ptr::null_mut;

use napi::bindgen_prelude::FromNapiValue;
use napi::{check_status, sys};
use napi_derive::napi;

use model::{TAGS, Values};

fn slice(data: *mut std::ffi::c_void, length: usize) -> *mut [u8] {
    // An empty or detached buffer has a null pointer, which a slice must not.
    let data = if length == 0 { std::ptr::dangling_mut() } else { data.cast() };
    std::ptr::slice_from_raw_parts_mut(data, length)
}

/// An ArrayBuffer that lib/frame.js filled with a call's arguments, and that takes its reply.
pub struct Frame(*mut [u8]);

impl FromNapiValue for Frame {
    #[inline]
    unsafe fn from_napi_value(env: sys::napi_env, value: sys::napi_value) -> napi::Result<Self> {
        let (mut data, mut length) = (null_mut(), 0);
        // SAFETY: Node-API checks the value's type.
        check_status!(unsafe { sys::napi_get_arraybuffer_info(env, value, &mut data, &mut length) })?;
        Ok(Self(slice(data, length)))
    }
}

impl Frame {
    #[inline(always)]
    pub fn arguments(&self, count: usize) -> Values<'_> {
        // SAFETY: the buffer lives through the call, and only `reply` writes it.
        Values::of_frame(unsafe { &*self.0 }, count)
    }

    /// Overwrites the arguments with numbers, which is far cheaper than making a JavaScript object.
    #[inline]
    pub fn reply(&mut self, numbers: impl IntoIterator<Item = f64>) {
        // SAFETY: the buffer lives through the call, and no argument borrows it any more.
        let slots = unsafe { &mut *self.0 }.as_chunks_mut().0;
        slots.iter_mut().zip(numbers).for_each(|(slot, number)| *slot = number.to_ne_bytes());
    }
}

/// A typed array over the data of a copy.
pub struct Bytes {
    pub memory: *mut [u8],
    pub object: JsObject,
}

impl FromNapiValue for Bytes {
    unsafe fn from_napi_value(env: sys::napi_env, value: sys::napi_value) -> napi::Result<Self> {
        use sys::TypedarrayType::*;
        let (mut kind, mut data, mut length) = (uint8_array, null_mut(), 0);
        // SAFETY: Node-API checks the value's type.
        check_status!(unsafe {
            sys::napi_get_typedarray_info(
                env,
                value,
                &mut kind,
                &mut length,
                &mut data,
                null_mut(),
                null_mut(),
            )
        })?;
        #[expect(non_upper_case_globals, reason = "they are Node-API's names")]
        let element_bytes = match kind {
            int16_array | uint16_array => 2,
            int32_array | uint32_array | float32_array => 4,
            float64_array | bigint64_array | biguint64_array => 8,
            _ => 1,
        };
        Ok(Self { memory: slice(data, length * element_bytes), object: JsObject(value) })
    }
}

impl Bytes {
    pub fn get(&self) -> &[u8] {
        // SAFETY: the array lives through the call. Shared memory is only copied, so a race tears no invariant.
        unsafe { &*self.memory }
    }

    pub fn get_mut(&mut self) -> &mut [u8] {
        // SAFETY: as in `get`.
        unsafe { &mut *self.memory }
    }
}

/// An object that is only ever referred to.
#[derive(Clone, Copy)]
pub struct JsObject(pub sys::napi_value);

impl FromNapiValue for JsObject {
    #[inline]
    unsafe fn from_napi_value(_: sys::napi_env, value: sys::napi_value) -> napi::Result<Self> {
        Ok(Self(value))
    }
}

/// Gives the tags' names, in the order of their numbers.
#[napi]
pub fn frame_tags() -> String {
    TAGS.join(" ")
}
