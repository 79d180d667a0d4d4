//! What the runtime needs from the JavaScript engine.

use std::ffi::c_void;

/// A reference to a JavaScript object, which must be given to `Host::release`.
pub struct HostRef(pub *mut c_void);

pub trait Host {
    /// Whether a weak reference's object is gone.
    fn is_collected(&self, reference: &HostRef) -> bool;

    fn release(&self, reference: HostRef);

    /// Runs a full collection now, so that weak references to dropped objects go empty.
    fn collect_garbage(&self);

    /// Whether this thread has been told to end, so that a blocking wait must give up.
    fn is_stopping(&self) -> bool;
}
