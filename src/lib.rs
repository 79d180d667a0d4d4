//! Imports run one way: `node → runtime → gpu | cpu | compile → backend, toolkit → ptx, model`.

pub mod backend;
pub mod compile;
pub mod cpu;
pub mod gpu;
pub mod model;
pub mod node;
pub mod ptx;
pub mod runtime;
pub mod toolkit;
