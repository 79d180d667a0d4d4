//! Counts how often instructions read and write each virtual register.

use crate::code::BasicBlock;

#[derive(Clone, Copy, Default)]
pub struct Usage {
    pub writes: u32,
    pub reads: u32,
}

pub fn count_usages(blocks: &mut [BasicBlock], registers: usize) -> Vec<Usage> {
    let mut usages = vec![Usage::default(); registers];
    for block in blocks {
        block.visit(&mut |slot, is_written| {
            if let Some(usage) = slot.number().map(|number| &mut usages[number]) {
                *(if is_written { &mut usage.writes } else { &mut usage.reads }) += 1;
            }
        });
    }
    usages
}
