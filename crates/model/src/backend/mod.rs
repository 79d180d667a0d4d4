//! The boundary between the runtime and a device.
//!
//! A backend executes and decides nothing: the runtime above it checks every launch and range, orders
//! work across queues, and keeps each object alive until the work that uses it is done. Objects given
//! back to a backend are its own, which it recovers through `Any`.

mod command;
mod device;
mod info;
mod library;
mod queue;

pub use command::{Checks, Command, Graph, Kernel, KernelAttributes, Launch};
pub use device::{Backend, DeviceModule, Direction, Memory, MemoryInfo};
pub use info::DeviceInfo;
pub use library::{Fft, FftPlan, Footprint, LibraryCall};
pub use queue::{Event, Fault, Precision, QUEUE_BYTES, Queue};
