//! PTX text to a syntax tree. Instructions are read by their shape alone, so any version of the
//! instruction set parses; what they mean is for the reader of the tree to decide.

mod declarations;
mod error;
mod lexer;
mod operands;
mod statements;
mod syntax;
mod types;
mod variables;

pub use error::invalid;
pub use syntax::{
    Directive, Function, Instruction, Location, Module, Name, Operand, Space, Statement, Variable,
};
pub use types::{Class, Type};

use model::Result;

/// Fails with `CUDA_ERROR_INVALID_PTX` and the line.
pub fn parse(text: &str) -> Result<Module> {
    lexer::Tokens::new(text)?.module()
}
