//! What `Opcode::Compute` computes.

use crate::exec::Handler;
use crate::slot::Width;

/// A function of each lane's inputs, as `lanewise!` and `each_lane!` make it from an expression.
#[derive(Clone, Copy)]
pub struct Formula {
    pub inputs: &'static [Width],
    pub output: Width,
    /// Gives the handler that suits this processor.
    pub handler: fn() -> Handler,
}
