//! Every check, lifetime and ordering rule, once for both backends.
//!
//! Each JavaScript thread has its own `Runtime`, so nothing here takes a lock on a hot path. All work reaches a
//! backend through `submit.rs`.
//!
//! The files form layers. Each imports, and calls methods from, only its own layer and those below:
//!
//! 1. The lowest know nothing of resources: `devices`, `stream`, `usage`, `pool`, `backing` and the like.
//! 2. `resource` ties a backing to the work that uses it, and releases it once that work is done.
//! 3. `span`, `recording`, `bounce`, `plan_cache` and `faults` hold or look at resources.
//! 4. `context` holds all that state, for one thread on one device.
//! 5. `wait`, `allocation` and `submit` are the operations on a context from which the rest are built.
//! 6. `array`, `module`, `function`, `graph` and the like are what users hold. Each has its context.
//! 7. `per_thread` has a thread's contexts, which `sharing` opens arrays in and `shutdown` closes.

mod addresses;
mod allocation;
mod arguments;
mod array;
mod backing;
mod bounce;
mod communicator;
mod communicator_state;
mod context;
mod deferred_release;
pub mod devices;
mod event;
mod faults;
mod fft;
mod foreign;
mod function;
mod garbage;
mod geometry;
mod graph;
mod holdings;
mod host;
mod label;
mod limits;
mod module;
mod per_thread;
mod plan_cache;
mod pool;
mod promises;
mod recording;
mod resource;
mod shared_memory;
mod shared_order;
mod sharing;
mod shutdown;
mod span;
mod stream;
mod submit;
#[cfg(test)]
mod tests;
mod texture;
mod token;
mod transfer;
mod usage;
mod wait;
mod watcher;

pub use self::arguments::ArrayTable;
pub use self::array::Array;
pub use self::communicator::UserCommunicator;
pub use self::context::Context;
pub use self::event::{UserEvent, UserStream};
pub use self::foreign::Loan;
pub use self::function::{Arguments, Function, LaunchOptions};
pub use self::garbage::Need;
pub use self::geometry::MAX_CLUSTER_BLOCKS;
pub use self::graph::Graph;
pub use self::host::Host;
pub use self::module::{Loaded, Module, Source};
pub use self::per_thread::Runtime;
pub use self::promises::{Progress, Promises};
pub use self::stream::Stream;
pub use self::texture::{Surface, Texture};
pub use self::token::Token;
pub use self::transfer::Reading;
pub use self::wait::Wait;
