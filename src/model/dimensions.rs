//! The extents of launches and arrays.

use smallvec::SmallVec;

use super::{DType, Dim3, Error, Result, Value};

const MAX_RANK: usize = 32;

/// A number, or one to three of them, each from `min` to its limit.
#[inline(always)]
pub fn parse_dim3(name: &str, value: Value, min: u32, limits: Dim3) -> Result<Dim3> {
    let mut extents = [1; 3];
    match value {
        Value::Number(_) => extents[0] = extent(name, 0, value, min, limits[0])?,
        Value::List(list) if (1..=3).contains(&list.len()) => {
            for (axis, value) in list.enumerate() {
                extents[axis] = extent(name, axis, value, min, limits[axis])?;
            }
        }
        _ => return Err(value.mismatch("a number or an array of one to three").prefixed(name)),
    }
    Ok(extents)
}

#[inline(always)]
fn extent(name: &str, axis: usize, value: Value, min: u32, max: u32) -> Result<u32> {
    match value {
        Value::Number(number)
            if f64::from(number as u32) == number && (min..=max).contains(&(number as u32)) =>
        {
            Ok(number as u32)
        }
        _ => Err(bad_extent(name, axis, value, min, max)),
    }
}

#[cold]
fn bad_extent(name: &str, axis: usize, value: Value, min: u32, max: u32) -> Error {
    let letter = ['X', 'Y', 'Z'][axis];
    let attribute = format!("max{}{}Dim{letter}", name[..1].to_uppercase(), &name[1..]);
    let wanted = format!("an integer from {min} to {max} ({attribute})");
    let error =
        if let Value::Number(_) = value { value.out_of_range(wanted) } else { value.mismatch(wanted) };
    error.prefixed(format_args!("{name}.{}", letter.to_ascii_lowercase()))
}

pub type Shape = SmallVec<[u64; 4]>;

pub fn parse_shape(value: Value) -> Result<Shape> {
    match value {
        Value::Number(_) => Ok(Shape::from_slice(&[value.count()?])),
        Value::List(list) if list.len() > MAX_RANK => {
            Err(value.out_of_range(format!("at most {MAX_RANK} axes")))
        }
        Value::List(list) => list
            .enumerate()
            .map(|(axis, extent)| extent.named(format_args!("[{axis}]"), Value::count))
            .collect(),
        _ => Err(value.mismatch("a number or an array of numbers")),
    }
}

/// The elements in `shape`. Empty axes are left out of the limit, so that any slice or stride is in range.
pub fn element_count(shape: &[u64], dtype: DType) -> Result<u64> {
    let bytes = shape.iter().try_fold(dtype.size() as u64, |bytes, &extent| bytes.checked_mul(extent.max(1)));
    match bytes {
        Some(..=0x1f_ffff_ffff_ffff) => Ok(shape.iter().product()),
        _ => {
            Err(Error::range(format!("shape {shape:?} of {} is past the limit of 2^53 bytes", dtype.name())))
        }
    }
}
