//! Plain data and the rules about it. Nothing here touches a device or Node.

mod access;
pub mod backend;
pub mod collective;
mod dimensions;
mod dtype;
mod error;
mod float8;
mod handle;
mod host_data;
mod image;
mod limits;
mod number;
pub mod pack;
mod pointee;
mod signature;
pub mod texture;
mod value;

pub use access::{Access, Address};
pub use dimensions::{Dim3, Layout, Shape, parse_dim3, parse_shape, parse_shape_of_length, take_dim3};
pub use dtype::{DType, Scalar};
pub use error::{Error, ErrorKind, Result};
pub use handle::{Handle, HandleKind};
pub use host_data::HostData;
pub use image::{CodeFormat, Constant, GlobalInfo, Image, KernelInfo, Requirements, RowReads};
pub use limits::Limit;
pub use signature::{Field, Kind, Param, Pointee};
pub use value::{TAGS, Value, Values, safe_integer};
