//! The facts about a device that never change.

use crate::Dim3;

#[derive(Default)]
pub struct DeviceInfo {
    pub is_gpu: bool,
    /// Whether accesses are checked against allocations, which must then be exact and never be reused.
    pub checks_accesses: bool,
    pub name: String,
    pub total_memory: u64,
    pub compute_capability: (u32, u32),
    /// As the driver reports it: 13000 is 13.0. The CPU device has none.
    pub driver_version: Option<u32>,
    pub max_grid: Dim3,
    pub max_block: Dim3,
    /// Static and dynamic together, after opting in.
    pub max_shared_per_block: u32,
    pub multiprocessors: u32,
    /// The driver's attribute names in camelCase: `multiprocessorCount`.
    pub attributes: Vec<(String, i32)>,
}

impl DeviceInfo {
    pub fn attribute(&self, name: &str) -> Option<i32> {
        self.attributes.iter().find(|(known, _)| known == name).map(|&(_, value)| value)
    }
}
