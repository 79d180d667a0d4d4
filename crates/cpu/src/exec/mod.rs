//! Runs a kernel's code: `grid` hands out blocks, `block` takes its warps in turn, and `warp` follows lanes
//! through the code. The rest is the `Machine` that handlers work on: its parts lie below `machine`, and what it
//! does lies above, from `lookup` through `diagnosis`, `locate` and `strict` to `memory`.

#[cfg(target_arch = "x86_64")]
pub mod avx2;
mod block;
mod calls;
mod checkers;
mod diagnosis;
mod element;
mod fault;
mod findings;
mod frames;
mod grid;
mod job;
mod locate;
mod lookup;
mod machine;
mod memory;
mod pending_copies;
mod place;
mod regions;
mod rows;
mod strict;
mod time_slice;
mod views;
mod warp;

pub use element::Element;
pub use fault::{Fault, Step};
pub use grid::run_grid;
pub use locate::{lane_address, locate};
pub use machine::{Handler, Machine, Op};
pub use pending_copies::{PendingCopy, WarpCopies};
pub use place::Place;
pub use rows::{Lane, Rows, for_lanes};
