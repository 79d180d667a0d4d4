//! Streams that are made ahead of need, on an idle device.
//!
//! Each stream, and each graph that can be launched, takes a place in a pool of the driver's. About every fortieth
//! makes that pool grow. The call then waits for all running kernels, and holds up other threads' launches
//! meanwhile. So a new stream is one of these.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use model::Result;
use parking_lot::Mutex;

use super::driver::PrimaryContext;
use super::stream::DriverStream;

const STOCK: usize = 32;
const LOW_STOCK: usize = 24;

pub struct SpareStreams {
    context: PrimaryContext,
    streams: Mutex<Vec<DriverStream>>,
    is_ordered: AtomicBool,
}

impl SpareStreams {
    pub fn new(context: PrimaryContext) -> Self {
        let spares = Self { context, streams: Mutex::default(), is_ordered: false.into() };
        spares.restock();
        spares
    }

    pub fn is_empty(&self) -> bool {
        self.streams.lock().is_empty()
    }

    /// It can block only if none is left.
    pub fn take(&self) -> Result<DriverStream> {
        let spare = self.streams.lock().pop();
        spare.map_or_else(|| DriverStream::new(self.context), Ok)
    }

    /// Whether the caller must arrange a `restock`.
    pub fn needs_order(&self) -> bool {
        self.streams.lock().len() < LOW_STOCK && !self.is_ordered.swap(true, Relaxed)
    }

    /// The device must be idle. The streams past the stock are destroyed again, which leaves free places for when
    /// it runs out. A failure is left for whoever finds no spare.
    pub fn restock(&self) {
        let wanted = 2 * STOCK - self.streams.lock().len();
        let mut made = (0..wanted).map_while(|_| DriverStream::new(self.context).ok()).collect::<Vec<_>>();
        let mut streams = self.streams.lock();
        let room = (STOCK - streams.len()).min(made.len());
        streams.extend(made.drain(..room));
        self.is_ordered.store(false, Relaxed);
        drop(streams);
    }
}
