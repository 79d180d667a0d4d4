//! The JavaScript engine, as the runtime sees it.

use std::ptr::null_mut;

use napi::{Env, sys};

use super::frame::JsObject;
use crate::runtime::{Host, HostRef};

/// Reporting this much outside memory makes V8 collect at once. Twice as much kills Electron.
const PRESSURE_BYTES: i64 = 16 << 30;

/// Only used on its own thread, during a call or a cleanup hook.
pub struct NodeHost(pub Env);

#[inline]
fn reference(env: Env, object: JsObject, count: u32) -> HostRef {
    let mut reference = null_mut();
    // SAFETY: the object is an argument of the present call.
    let status = unsafe { sys::napi_create_reference(env.raw(), object.0, count, &mut reference) };
    assert_eq!(status, sys::Status::napi_ok, "an object can be referred to");
    HostRef(reference.cast())
}

#[inline]
pub fn weak(env: Env, object: JsObject) -> HostRef {
    reference(env, object, 0)
}

pub fn strong(env: Env, object: JsObject) -> HostRef {
    reference(env, object, 1)
}

impl Host for NodeHost {
    fn is_collected(&self, reference: &HostRef) -> bool {
        let mut value = null_mut();
        // SAFETY: the reference is this environment's, and has not been released.
        let status = unsafe { sys::napi_get_reference_value(self.0.raw(), reference.0.cast(), &mut value) };
        status == sys::Status::napi_ok && value.is_null()
    }

    fn release(&self, reference: HostRef) {
        // SAFETY: as above, and this consumes it.
        unsafe { sys::napi_delete_reference(self.0.raw(), reference.0.cast()) };
    }

    fn collect_garbage(&self) {
        if self.0.adjust_external_memory(PRESSURE_BYTES).is_ok() {
            let _ = self.0.adjust_external_memory(-PRESSURE_BYTES);
        }
    }

    /// Node-API refuses calls that could run JavaScript once the thread has been told to stop.
    fn is_stopping(&self) -> bool {
        let mut undefined = null_mut();
        // SAFETY: each result has somewhere to go.
        unsafe {
            sys::napi_get_undefined(self.0.raw(), &mut undefined);
            sys::napi_strict_equals(self.0.raw(), undefined, undefined, &mut false) != sys::Status::napi_ok
        }
    }
}
