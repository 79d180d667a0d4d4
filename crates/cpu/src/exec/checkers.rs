//! What the strict checks remember, for a whole launch and for one block.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use super::job::Job;
use crate::check::{Layout, Order, Shadow, Signals};
use crate::heap::Allocation;
use model::{Address, Error};

/// What the blocks of a strict launch share.
#[derive(Default)]
pub struct GridChecker {
    /// An array has no shadow while it is only read.
    pub shadows: Vec<(usize, Option<Shadow>)>,
    pub by_address: HashMap<Address, usize>,
    pub signals: Signals,
    /// The launch goes on after the first such read, since a later write would show it to be a race.
    pub uninitialized_read: Option<Error>,
}

pub struct BlockChecker {
    pub grid: Rc<RefCell<GridChecker>>,
    pub order: Order,
    pub shared: Vec<Shadow>,
}

impl BlockChecker {
    pub fn new(job: &Job, grid: Rc<RefCell<GridChecker>>) -> Self {
        let order = Order::new(Layout::new(job.blocks, job.metadata().sites.len()), job.warps());
        Self { grid, order, shared: job.shared_sizes().map(Shadow::new).collect() }
    }

    pub fn start(&mut self, block: u64) {
        self.order.start(block);
        self.shared.iter_mut().for_each(Shadow::clear);
    }

    /// No later access to shared memory can race with one before a barrier for the whole block.
    pub fn sync_block(&mut self) {
        self.order.sync_block();
        self.shared.iter_mut().for_each(Shadow::clear);
    }

    /// The number of an array's shadow.
    pub fn track(&self, job: &Job, array: &Allocation) -> usize {
        let GridChecker { shadows, by_address, .. } = &mut *self.grid.borrow_mut();
        *by_address.entry(array.start).or_insert_with(|| {
            let bytes = array.bytes as usize;
            shadows.push((bytes, job.may_write(array).then(|| Shadow::new(bytes))));
            shadows.len() - 1
        })
    }
}
