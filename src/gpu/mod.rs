//! The backend on the CUDA driver.
//!
//! Many of the driver's calls can wait for running kernels, and hold up other threads' calls meanwhile. So
//! queued work goes through `submission`, and loading and unloading through `background` and `idle`.
//!
//! `device` has the state of an open GPU. Below it lie its parts, with the driver's objects and the work that is
//! sent. Above it lies all that allocates, loads or releases, and `backend` puts that together for the runtime.

mod activity;
mod backend;
mod background;
mod capture;
mod commands;
mod copy_threads;
mod device;
mod downcast;
mod driver;
mod event;
pub mod exit;
mod fft;
mod fill;
mod foreign;
mod function;
mod graph;
mod host_memory;
mod idle;
mod info;
mod kernels;
mod launch;
mod limits;
mod memory;
mod memset;
mod module;
pub mod nccl;
mod pool;
mod printf;
mod queue;
mod releases;
mod slab;
mod spare_streams;
mod staging;
mod stream;
mod submission;
mod texture;

pub use self::backend::{count, describe, is_starting, open};
