//! What the driver says of a device.

use std::ffi::CStr;

use cudarc::driver::sys::CUdevice;
use cudarc::driver::sys::CUdevice_attribute::{self, *};

use super::driver::{call, get};
use model::Result;
use model::backend::DeviceInfo;

pub fn attribute(device: CUdevice, attribute: CUdevice_attribute) -> Result<i32> {
    // SAFETY: the driver checks the device and the attribute.
    unsafe { get!(cuDeviceGetAttribute(attribute, device)) }
}

pub fn query(device: CUdevice) -> Result<DeviceInfo> {
    let limit = |name| attribute(device, name).map(|value| value as u32);
    let limits = |[x, y, z]: [CUdevice_attribute; 3]| Ok([limit(x)?, limit(y)?, limit(z)?]) as Result<_>;
    let mut name = [0u8; 256];
    // SAFETY: the name has the length that is given.
    let total_memory = unsafe {
        call!(cuDeviceGetName(name.as_mut_ptr().cast(), name.len() as i32, device))?;
        get!(cuDeviceTotalMem_v2(device))?
    };
    Ok(DeviceInfo {
        is_gpu: true,
        // compute-sanitizer sets this for the program that it runs.
        checks_accesses: std::env::var_os("NV_SANITIZER_INJECTION_PORT_BASE").is_some(),
        name: CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into_owned(),
        total_memory: total_memory as u64,
        compute_capability: (
            limit(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?,
            limit(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?,
        ),
        driver_version: driver_version(),
        max_grid: limits([
            CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X,
            CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y,
            CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z,
        ])?,
        max_block: limits([
            CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X,
            CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y,
            CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z,
        ])?,
        // Cards that cannot opt in to more report 0 for it.
        max_shared_per_block: limit(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?
            .max(limit(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK)?),
        multiprocessors: limit(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?,
        // An older driver refuses the newer attributes.
        attributes: all_attributes()
            .filter_map(|name| Some((camel_case(name), attribute(device, name).ok()?)))
            .collect(),
    })
}

fn all_attributes() -> impl Iterator<Item = CUdevice_attribute> {
    // SAFETY: the attributes of CUDA 12.9, which Cargo.toml selects, are numbered from 1 with no gaps.
    (1..CU_DEVICE_ATTRIBUTE_MAX as u32)
        .map(|number| unsafe { std::mem::transmute::<u32, CUdevice_attribute>(number) })
}

fn camel_case(attribute: CUdevice_attribute) -> String {
    heck::ToLowerCamelCase::to_lower_camel_case(
        format!("{attribute:?}").trim_start_matches("CU_DEVICE_ATTRIBUTE_"),
    )
}

#[cfg(test)]
#[test]
fn attributes_are_named_in_camel_case() {
    let names: std::collections::HashSet<_> = all_attributes().map(camel_case).collect();
    assert_eq!(names.len(), CU_DEVICE_ATTRIBUTE_MAX as usize - 1);
    for name in ["multiprocessorCount", "maxBlockDimX", "l2CacheSize", "maxSharedMemoryPerBlockOptin"] {
        assert!(names.contains(name), "{name}");
    }
}

/// The driver writes CUDA 13.0 as 13000.
pub fn driver_version() -> Option<u32> {
    // SAFETY: this takes no handles, and works before `cuInit`.
    unsafe { get!(cuDriverGetVersion()) }.ok().map(|version| version as u32)
}
