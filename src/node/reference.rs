//! Strong and weak references to JavaScript objects, which last beyond one call.

use std::ptr::null_mut;

use napi::{Env, sys};

use super::frame::JsObject;

/// It must be dropped on its thread, during a call or a cleanup hook.
pub struct Reference {
    env: sys::napi_env,
    raw: sys::napi_ref,
}

impl Reference {
    #[inline]
    fn new(env: Env, object: JsObject, count: u32) -> Self {
        let mut raw = null_mut();
        // SAFETY: the object belongs to the present call.
        let status = unsafe { sys::napi_create_reference(env.raw(), object.0, count, &mut raw) };
        assert_eq!(status, sys::Status::napi_ok, "an object can be referred to");
        Self { env: env.raw(), raw }
    }

    pub fn strong(env: Env, object: JsObject) -> Self {
        Self::new(env, object, 1)
    }

    #[inline]
    pub fn weak(env: Env, object: JsObject) -> Self {
        Self::new(env, object, 0)
    }

    #[inline]
    pub fn is_collected(&self) -> bool {
        self.with_value(|value| value.is_null())
    }

    /// The scope keeps a look at the object from holding it for the rest of the call.
    #[inline]
    pub fn with_value<T>(&self, look: impl FnOnce(sys::napi_value) -> T) -> T {
        in_scope(self.env, || {
            let mut value = null_mut();
            // SAFETY: the reference is this environment's.
            unsafe { sys::napi_get_reference_value(self.env, self.raw, &mut value) };
            look(value)
        })
    }
}

impl Drop for Reference {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: the reference is this environment's, and nothing uses it again.
        unsafe { sys::napi_delete_reference(self.env, self.raw) };
    }
}

#[inline]
pub fn in_scope<T>(env: sys::napi_env, work: impl FnOnce() -> T) -> T {
    let mut scope = null_mut();
    // SAFETY: the environment is live, and the scope is closed on its thread.
    unsafe {
        sys::napi_open_handle_scope(env, &mut scope);
        let result = work();
        sys::napi_close_handle_scope(env, scope);
        result
    }
}
