//! Works out one lane's address, for the handlers that take lanes one by one.

use crate::exec::{Machine, Op};
use crate::slot::{Slot, Width};
use model::Address;

/// An address of 32 bits wraps around, with its offset too.
pub unsafe fn address_of(vm: &Machine, op: &Op, row: Slot, lane: usize) -> Address {
    let address = vm.rows.value(row, lane).wrapping_add_signed(op.access.offset);
    if row.width() == Width::Word { (address as u32).into() } else { address }
}
