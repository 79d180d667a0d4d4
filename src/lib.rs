//! Imports run one way: `node → runtime → gpu | cpu | compile → backend → ptx, model`.

pub mod backend;

pub mod model;
pub mod ptx;
