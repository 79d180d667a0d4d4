//! What a name can stand for, and the names of one scope.

use std::collections::HashMap;
use std::ops::Range;

use crate::slot::Slot;
use model::Address;
use ptx::{Name, Type, Variable};

#[derive(Clone)]
pub enum Binding<'m> {
    Register(Slot, Type),
    /// A register declared with `.v2` or `.v4`.
    Vector(Vec<Slot>, Type),
    Address(Address),
    /// A shared variable, which is placed when it is first named.
    Shared(&'m Variable),
    /// An offset among the frame's `.local` bytes.
    Local(usize),
    /// A range among the frame's `.param` bytes.
    Param(Range<usize>),
    /// An offset among the launch's parameters.
    KernelParam(usize),
    Table(&'m [Name]),
}

pub struct Scope<'m> {
    pub labels: HashMap<&'m Name, u32>,
    pub names: HashMap<Name, Binding<'m>>,
    /// A declaration such as `%r<100>` is listed by its prefix. Its registers are made when they are first named.
    pub runs: HashMap<&'m str, &'m Variable>,
    pub param_top: usize,
}
