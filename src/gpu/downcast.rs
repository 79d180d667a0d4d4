//! Recovers one of this backend's own objects from the runtime.

#[inline]
pub fn own<T: 'static>(object: &dyn std::any::Any) -> &T {
    object.downcast_ref().expect("the runtime gives a backend only its own objects")
}
