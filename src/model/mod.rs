//! Plain data and the rules about it. Nothing here touches a device or Node.

mod dtype;
mod error;
mod image;
mod signature;

pub use dtype::{DType, Scalar};
pub use error::{Error, ErrorKind, Result};
pub use image::{CodeFormat, GlobalInfo, Image, KernelInfo};
pub use signature::{Field, Kind, Param, Pointee};

/// A device address. Pinned host memory has one too.
pub type Address = u64;

/// The extent of a grid or a block: x, y, z.
pub type Dim3 = [u32; 3];
