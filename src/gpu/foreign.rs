//! What the driver knows of another library's memory.

use std::ops::Range;

use cudarc::driver::sys::CUmemoryPool;
use cudarc::driver::sys::CUpointer_attribute::{
    CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE,
};
use model::{Address, Error, Result};

use super::device::Gpu;
use super::driver::{call, get};

impl Gpu {
    /// The allocation that holds the address.
    pub(super) fn foreign_allocation(&self, address: Address) -> Result<Range<Address>> {
        let refuse = |got: &str| {
            Error::out_of_range("another library's memory on this GPU", format_args!("0x{address:x}, {got}"))
        };
        let (_current, mut bytes) = (self.context.enter(), 0);
        let (mut ordinal, mut pool): (i32, CUmemoryPool) = (0, std::ptr::null_mut());
        // SAFETY: the driver checks the address, and each attribute has the type that it is given.
        let found = unsafe {
            // Memory that is from no pool has no such attribute.
            let _ = call!(cuPointerGetAttribute(
                (&raw mut pool).cast(),
                CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE,
                address
            ));
            call!(cuPointerGetAttribute(
                (&raw mut ordinal).cast(),
                CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
                address
            ))
            .and_then(|()| get!(cuMemGetAddressRange_v2(&mut bytes, address)))
        };
        match found {
            Err(error) if error.is_fatal() => Err(error),
            Err(_) => Err(refuse("which the driver does not know")),
            Ok(start) if self.pool.owns(start, pool) => {
                Err(refuse("which is an array of another thread's: pass that with share()"))
            }
            Ok(_) if ordinal != self.ordinal => Err(Error::cuda(
                "DEVICE_MISMATCH",
                format!("needs to be on GPU {}, but is on GPU {ordinal}", self.ordinal),
            )),
            Ok(start) => Ok(start..start + bytes as u64),
        }
    }
}
