//! A fill that the driver does itself, with a pattern of 1, 2 or 4 bytes.

use model::{Address, Result};

use super::driver::call;
use super::stream::DriverStream;

pub struct Memset {
    pub to: Address,
    pub word: u32,
    pub width: usize,
    pub count: usize,
}

impl Memset {
    /// # Safety
    /// The range must be valid until the fill is done, and the context must be current.
    pub unsafe fn send(&self, stream: &DriverStream) -> Result<()> {
        let (&Self { to, word, width, count }, stream) = (self, stream.handle());
        // SAFETY: the caller vouches for the range, which is aligned for the width.
        unsafe {
            match width {
                1 => call!(cuMemsetD8Async(to, word as u8, count, stream)),
                2 => call!(cuMemsetD16Async(to, word as u16, count, stream)),
                _ => call!(cuMemsetD32Async(to, word, count, stream)),
            }
        }
    }
}
