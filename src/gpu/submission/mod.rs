//! How queued work reaches the driver without holding up the thread that queues it.
//!
//! ```text
//!  JavaScript threads                                  the submission thread
//!  Producer::push ──┬─ in a burst, or if it could block ──> ring ──> runs of launches as graphs ──┐
//!                   └─ otherwise ──────────────────────────────────────────────────────> Sender <─┘
//! ```
//!
//! Only the holder of the ring's lock talks to the driver's streams, and a producer never waits for that
//! lock. Loads, unloads and the building of graphs hold it too, on an idle device, so that no thread is ever
//! stuck inside the driver.

mod build;
mod chain;
mod lull;
mod ring;
mod runs;
mod sender;
mod throttle;
mod work;

pub use self::build::build_graph;
pub use self::ring::{Producer, Ring, share_core};
pub use self::sender::{Sender, StreamState};
pub use self::work::{GpuGraph, Work};
