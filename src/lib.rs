//! Imports run one way: `node → runtime → gpu | cpu | compile → backend, toolkit → ptx, model`.

pub mod backend;

pub mod compile;
pub mod cpu;
pub mod model;
pub mod ptx;
pub mod toolkit;
