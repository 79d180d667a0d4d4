//! The extents of launches and arrays.

use smallvec::SmallVec;

use super::{DType, Error, Result, Value, Values};

/// The extent of a grid or a block: x, y, z.
pub type Dim3 = [u32; 3];

const MAX_RANK: usize = 32;

/// Takes a number, or one to three of them, each from `min` to its limit.
#[inline(always)]
pub fn take_dim3(name: &str, values: &mut Values, min: u32, limits: Dim3) -> Result<Dim3> {
    let mut rest = *values;
    let (extents, count) = match rest.take_list() {
        Some(list) if (1..=3).contains(&list.len()) => {
            *values = rest;
            rest = list;
            (&mut rest, list.len())
        }
        _ => (values, 1),
    };
    let mut dim = [1; 3];
    for axis in 0..count {
        dim[axis] = match extents.take_number() {
            Some(number)
                if f64::from(number as u32) == number && (min..=limits[axis]).contains(&(number as u32)) =>
            {
                number as u32
            }
            number => {
                return Err(bad_extent(
                    name,
                    axis,
                    number.map_or_else(|| extents.take_any(), Value::Number),
                    min,
                    limits[axis],
                ));
            }
        };
    }
    Ok(dim)
}

/// As `take_dim3`, for a value that has been decoded.
pub fn parse_dim3(name: &str, value: Value, min: u32, limits: Dim3) -> Result<Dim3> {
    let extents: SmallVec<[Value; 3]> = match value {
        Value::List(list) if (1..=3).contains(&list.len()) => list.collect(),
        _ => [value].into_iter().collect(),
    };
    let mut dim = [1; 3];
    for (axis, extent) in extents.into_iter().enumerate() {
        let blocks = extent.count().ok().filter(|blocks| (min.into()..=limits[axis].into()).contains(blocks));
        dim[axis] = blocks.ok_or_else(|| bad_extent(name, axis, extent, min, limits[axis]))? as u32;
    }
    Ok(dim)
}

#[cold]
fn bad_extent(name: &str, axis: usize, value: Value, min: u32, max: u32) -> Error {
    if axis == 0 && !matches!(value, Value::Number(_)) {
        return value.mismatch("a number or an array of one to three numbers").of(name);
    }
    let letter = ['X', 'Y', 'Z'][axis];
    let attribute = format!("max{}{}Dim{letter}", name[..1].to_uppercase(), &name[1..]);
    // No attribute bounds a cluster.
    let source = if name == "cluster" { String::new() } else { format!(" ({attribute})") };
    let wanted = format!("an integer from {min} to {max}{source}");
    let error =
        if let Value::Number(_) = value { value.out_of_range(wanted) } else { value.mismatch(wanted) };
    error.of(letter.to_ascii_lowercase()).of(name)
}

pub type Shape = SmallVec<[u64; 4]>;

pub fn parse_shape(value: Value) -> Result<Shape> {
    parse_extents(value, |extent| extent.count())
}

/// As `parse_shape`, but one axis may be -1, and is then as long as is needed to make `length` elements.
pub fn parse_shape_of_length(value: Value, length: u64) -> Result<Shape> {
    const OPEN: u64 = u64::MAX;
    let extent = |value: Value| if let Value::Number(-1.0) = value { Ok(OPEN) } else { value.count() };
    let mut shape = parse_extents(value, extent)?;
    let Some(axis) = shape.iter().position(|&extent| extent == OPEN) else { return Ok(shape) };
    shape[axis] = 1;
    if shape.contains(&OPEN) {
        return Err(Error::out_of_range("at most one axis of -1", "several"));
    }
    let rest = shape.iter().copied().fold(1, u64::saturating_mul);
    if rest == 0 || !length.is_multiple_of(rest) {
        let wanted = format!("the axes beside -1 to divide its {length} elements");
        return Err(Error::out_of_range(wanted, format_args!("a product of {rest}")));
    }
    shape[axis] = length / rest;
    Ok(shape)
}

#[inline(always)]
fn parse_extents(value: Value, parse: impl Fn(Value) -> Result<u64>) -> Result<Shape> {
    match value {
        Value::Number(_) => Ok(Shape::from_slice(&[parse(value)?])),
        Value::List(list) if list.len() > MAX_RANK => {
            Err(value.out_of_range(format!("at most {MAX_RANK} axes")))
        }
        Value::List(list) => {
            list.enumerate().map(|(axis, extent)| parse(extent).map_err(|error| error.at(axis))).collect()
        }
        _ => Err(value.mismatch("a number or an array of numbers")),
    }
}

/// A shape and a dtype whose size has been checked.
#[derive(Clone, Debug)]
pub struct Layout {
    pub shape: Shape,
    pub dtype: DType,
    pub length: u64,
}

impl Layout {
    /// Empty axes are left out of the limit, so that any slice or stride is in range.
    #[inline]
    pub fn new(shape: Shape, dtype: DType) -> Result<Self> {
        let grow = |bytes: u64, &extent: &u64| bytes.checked_mul(extent.max(1));
        match shape.iter().try_fold(dtype.size() as u64, grow) {
            Some(..=0x1f_ffff_ffff_ffff) => Ok(Self { length: shape.iter().product(), shape, dtype }),
            _ => Err(Error::range(format!(
                "shape {shape:?} of {} is past the limit of 2^53 bytes",
                dtype.name()
            ))),
        }
    }

    #[inline]
    pub fn bytes(&self) -> u64 {
        self.length * self.dtype.size() as u64
    }
}
