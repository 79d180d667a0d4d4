//! The JavaScript engine, as the runtime sees it: the objects that it holds, and its garbage collector.

use std::cell::{Cell, RefCell};
use std::ptr::null_mut;
use std::rc::Rc;

use model::Handle;
use napi::{Env, sys};

use super::frame::JsObject;
use super::handles::{Handles, Held};
use super::reference::{Reference, in_scope};
use crate::runtime::{Host, Need, Runtime};

/// Reporting this much outside memory makes V8 collect at once. Twice as much kills Electron.
const PRESSURE_BYTES: i64 = 16 << 30;

/// Node-API cannot ask for a young collection, but filling the young generation brings one about. These arrays
/// are just small enough to be put there, and so many of them fill the largest that V8 has.
const FILLER_LENGTH: usize = 12_000;
const MOST_FILLERS: usize = 4096;

const HANDLES_BETWEEN_SWEEPS: usize = 4096;
/// Dropped streams, modules and graphs are looked for after this many, and insisted on after eight times that.
const COSTLY_HANDLES_BETWEEN_COLLECTIONS: usize = 256;

/// It is used only on its own thread, during a call or a cleanup hook.
pub struct NodeHost {
    env: Env,
    pub handles: RefCell<Handles>,
    /// A weak reference to an object that nothing holds, which therefore tells when there has been a collection.
    canary: RefCell<Option<Reference>>,
    /// A function of lib/start.js that gives the heap's size.
    pub measure_heap: RefCell<Option<Reference>>,
    next_sweep: Cell<usize>,
    /// How many costly handles there were when garbage was last ruled out, and how many bring the next look.
    costly_base: Cell<usize>,
    next_costly_check: Cell<usize>,
}

impl NodeHost {
    pub fn new(env: Env) -> Self {
        Self {
            env,
            handles: RefCell::default(),
            canary: RefCell::default(),
            measure_heap: RefCell::default(),
            next_sweep: HANDLES_BETWEEN_SWEEPS.into(),
            costly_base: 0.into(),
            next_costly_check: COSTLY_HANDLES_BETWEEN_COLLECTIONS.into(),
        }
    }

    /// Gives `held` a handle, which lasts until it is freed or `owner` is collected.
    #[inline]
    pub fn adopt<T: Held>(&self, held: Rc<T>, owner: JsObject, runtime: &Runtime) -> Handle {
        let mut handles = self.handles.borrow_mut();
        let handle = handles.insert(held, Some(Reference::weak(self.env, owner)));
        let (count, costly) = (handles.count(), handles.costly_count());
        drop(handles);
        if costly >= self.next_costly_check.get() {
            self.collect_costly(costly, runtime);
        } else if count >= self.next_sweep.get() {
            self.sweep();
            runtime.tidy();
        }
        handle
    }

    #[cold]
    fn collect_costly(&self, count: usize, runtime: &Runtime) {
        let costly = || self.handles.borrow().costly_count();
        let base = self.costly_base.get().min(count);
        let need = if count - base >= 8 * COSTLY_HANDLES_BETWEEN_COLLECTIONS {
            Need::Pressing
        } else {
            Need::Routine
        };
        let is_enough = || costly() <= base + (count - base) / 2;
        if runtime.collector.collect(need, is_enough) || is_enough() {
            self.costly_base.set(costly());
        }
        self.next_costly_check
            .set(costly() + self.costly_base.get().min(costly()) + COSTLY_HANDLES_BETWEEN_COLLECTIONS);
        runtime.tidy();
    }

    pub fn clear(&self) {
        drop((self.handles.take(), self.canary.take(), self.measure_heap.take()));
    }

    fn new_canary(&self) -> Reference {
        in_scope(self.env.raw(), || {
            let mut object = null_mut();
            // SAFETY: the result has somewhere to go.
            unsafe { sys::napi_create_object(self.env.raw(), &mut object) };
            Reference::weak(self.env, JsObject(object))
        })
    }
}

impl Host for NodeHost {
    fn sweep(&self) {
        if self.canary.borrow().as_ref().is_none_or(Reference::is_collected) {
            self.canary.replace(Some(self.new_canary()));
            self.handles.borrow_mut().remove_collected();
        }
        self.next_sweep.set(2 * self.handles.borrow().count() + HANDLES_BETWEEN_SWEEPS);
    }

    fn collect_young(&self) {
        let (env, canary) = (self.env.raw(), self.new_canary());
        for _ in (0..MOST_FILLERS).take_while(|_| !canary.is_collected()) {
            // SAFETY: the result has somewhere to go.
            in_scope(env, || unsafe {
                sys::napi_create_array_with_length(env, FILLER_LENGTH, &mut null_mut())
            });
        }
    }

    fn collect_all(&self) {
        if self.env.adjust_external_memory(PRESSURE_BYTES).is_ok() {
            let _ = self.env.adjust_external_memory(-PRESSURE_BYTES);
        }
    }

    fn heap_bytes(&self) -> u64 {
        let (env, mut bytes, mut result) = (self.env.raw(), 0.0, null_mut());
        if let Some(measure) = &*self.measure_heap.borrow() {
            // SAFETY: the function is our own, and calls nothing of the addon's.
            measure.with_value(|function| unsafe {
                sys::napi_call_function(env, function, function, 0, null_mut(), &mut result);
                sys::napi_get_value_double(env, result, &mut bytes);
            });
        }
        bytes as u64
    }

    /// Node-API refuses calls that could run JavaScript once the thread has been told to stop.
    fn is_stopping(&self) -> bool {
        let (env, mut undefined) = (self.env.raw(), null_mut());
        // SAFETY: each result has somewhere to go.
        unsafe {
            sys::napi_get_undefined(env, &mut undefined);
            sys::napi_strict_equals(env, undefined, undefined, &mut false) != sys::Status::napi_ok
        }
    }
}
