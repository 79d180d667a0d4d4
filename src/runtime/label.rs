//! What the runtime knows of a command that runs code: its name, and which memory it can reach.

use std::rc::Rc;

#[derive(Clone)]
pub struct Label {
    /// The report of a fault calls the command this.
    pub name: Rc<str>,
    pub reach: Reach,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    /// It uses its operands and forgets them, as a library does.
    #[default]
    Operands,
    /// It is a kernel, so it may store their addresses.
    StoresPointers,
    /// It has a struct, a table or a global from which to load addresses too.
    LoadsPointers,
}
