//! JavaScript values, as lib/frame.js writes them into a frame.
//!
//! Reading a value through Node-API costs 20 to 200 ns and can run a getter. A frame is plain bytes, so a
//! call is cheap and no user code runs while it is checked. It holds one value, the list of the call's
//! arguments. Every value has this layout, in little-endian order. Its head is a double too, so that JavaScript
//! writes both through one typed array:
//!
//! ```text
//! 0                              8                   16
//! ┌──────────────────────────────┬───────────────────┬─────────────────────────────────┐
//! │ tag + 16 × body bytes, a f64 │ payload f64 / u64 │ body, padded to a multiple of 8 │
//! └──────────────────────────────┴───────────────────┴─────────────────────────────────┘
//!
//! tag                       payload           body
//! NUMBER, BOOLEAN, HANDLE   the number
//! BIGINT, NEGATIVE_BIGINT   the low 64 bits
//! TEXT                                        UTF-8
//! HUGE_BIGINT, OTHER                          a description, in UTF-8
//! LIST                      how many items    the items, each a value
//! OBJECT                    how many entries  a TEXT name and a value for each
//! BUFFER                    the byte length   the bytes, unless they are many or come beside the frame
//! DATA                      the byte length   the class's name as TEXT, and then as for BUFFER
//! ```

use std::fmt;

use super::{Error, Handle, HostData, Result};

const TAG_BITS: u32 = 4;
const ALIGNMENT: usize = 8;

macro_rules! tags {
    ($($name:ident)*) => {
        #[expect(non_camel_case_types, clippy::upper_case_acronyms, reason = "they only number the constants")]
        enum Numbering { $($name),* }

        mod tag { $(pub const $name: u32 = super::Numbering::$name as u32;)* }

        /// The tags' names, by number. JavaScript takes its constants from these.
        pub const TAGS: &[&str] = &[$(stringify!($name)),*];
    };
}
tags!(UNDEFINED NULL BOOLEAN NUMBER BIGINT NEGATIVE_BIGINT HUGE_BIGINT TEXT HANDLE DATA LIST OBJECT BUFFER OTHER);

#[derive(Clone, Copy, Debug)]
pub enum Value<'a> {
    Undefined,
    Null,
    Boolean(bool),
    Number(f64),
    /// One that fits 64 bits, signed or not.
    BigInt {
        bits: u64,
        is_negative: bool,
    },
    /// With its description.
    HugeBigInt(&'a str),
    Text(&'a str),
    Handle(Handle),
    Data(HostData<'a>),
    List(Values<'a>),
    /// Names and values in turn.
    Object(Values<'a>),
    /// A description of something that no call takes.
    Other(&'a str),
}

#[derive(Clone, Copy, Debug)]
pub struct Values<'a> {
    bytes: &'a [u8],
    remaining: usize,
}

impl<'a> Values<'a> {
    #[inline(always)]
    fn new(bytes: &'a [u8], count: usize) -> Self {
        Self { bytes, remaining: count }
    }

    /// A frame's arguments. The frame is reused, so any other count would reach into an earlier call's.
    #[inline(always)]
    pub fn of_frame(frame: &'a [u8], count: usize) -> Self {
        let arguments = Self::new(frame, 1).take_list().filter(|list| list.remaining == count);
        arguments.expect("the frame has as many arguments as the function takes")
    }

    /// The next `N`, padded with `undefined`.
    #[inline(always)]
    pub fn take_array<const N: usize>(mut self) -> [Value<'a>; N] {
        let mut array = [Value::Undefined; N];
        for slot in &mut array {
            *slot = self.take_any();
        }
        array
    }

    #[inline(always)]
    pub fn take_any(&mut self) -> Value<'a> {
        self.next().unwrap_or(Value::Undefined)
    }

    // A launch expects certain kinds. These take the next value only if it is one, and decode nothing else.

    #[inline(always)]
    pub fn take_number(&mut self) -> Option<f64> {
        self.take_plain(tag::NUMBER)
    }

    #[inline(always)]
    pub fn take_handle(&mut self) -> Option<Handle> {
        self.take_plain(tag::HANDLE).map(Handle::from_number)
    }

    #[inline(always)]
    pub fn take_undefined(&mut self) -> bool {
        self.take_plain(tag::UNDEFINED).is_some()
    }

    #[inline(always)]
    pub fn take_list(&mut self) -> Option<Self> {
        self.take_if(tag::LIST).map(|(count, body)| Self::new(body, count as u32 as usize))
    }

    #[inline(always)]
    pub fn take_buffer(&mut self) -> Option<HostData<'a>> {
        self.take_if(tag::BUFFER).map(|(length, body)| HostData::new("Buffer", length as i64 as usize, body))
    }

    /// The payload of a value that has no body.
    #[inline(always)]
    fn take_plain(&mut self, wanted: u32) -> Option<f64> {
        let (head, rest) = self.bytes.split_first_chunk()?;
        let (payload, rest) = rest.split_first_chunk()?;
        if self.remaining == 0 || *head != f64::from(wanted).to_le_bytes() {
            return None;
        }
        *self = Self::new(rest, self.remaining - 1);
        Some(f64::from_le_bytes(*payload))
    }

    /// The payload and the body.
    #[inline(always)]
    fn take_if(&mut self, wanted: u32) -> Option<(f64, &'a [u8])> {
        let mut rest = *self;
        let (_, bits, body) = rest.take_parts().filter(|parts| parts.0 == wanted)?;
        *self = rest;
        Some((f64::from_bits(bits), body))
    }

    #[inline(always)]
    fn take_parts(&mut self) -> Option<(u32, u64, &'a [u8])> {
        self.remaining = self.remaining.checked_sub(1)?;
        let (head, rest) = self.bytes.split_first_chunk()?;
        let (bits, rest) = rest.split_first_chunk()?;
        let head = f64::from_le_bytes(*head) as u32;
        let (tag, length) = (head % (1 << TAG_BITS), (head >> TAG_BITS) as usize);
        let (body, rest) = rest.split_at_checked(length.next_multiple_of(ALIGNMENT))?;
        self.bytes = rest;
        Some((tag, u64::from_le_bytes(*bits), &body[..length]))
    }

    /// An object's names and values.
    pub fn entries(mut self) -> impl Iterator<Item = (&'a str, Value<'a>)> {
        std::iter::from_fn(move || match (self.next()?, self.next()?) {
            (Value::Text(name), value) => Some((name, value)),
            _ => None,
        })
    }
}

fn text(bytes: &[u8]) -> &str {
    str::from_utf8(bytes).expect("frames hold UTF-8")
}

impl<'a> Iterator for Values<'a> {
    type Item = Value<'a>;

    #[inline(always)]
    fn next(&mut self) -> Option<Value<'a>> {
        let (tag, bits, body) = self.take_parts()?;
        let number = f64::from_bits(bits);
        Some(match tag {
            tag::NUMBER => Value::Number(number),
            tag::HANDLE => Value::Handle(Handle::from_number(number)),
            tag::UNDEFINED => Value::Undefined,
            tag::LIST => Value::List(Values::new(body, number as usize)),
            tag::OBJECT => Value::Object(Values::new(body, 2 * number as usize)),
            tag::NULL => Value::Null,
            tag::BOOLEAN => Value::Boolean(number != 0.0),
            tag::BIGINT | tag::NEGATIVE_BIGINT => {
                Value::BigInt { bits, is_negative: tag == tag::NEGATIVE_BIGINT }
            }
            tag::HUGE_BIGINT => Value::HugeBigInt(text(body)),
            tag::TEXT => Value::Text(text(body)),
            tag::BUFFER => Value::Data(HostData::new("Buffer", number as usize, body)),
            tag::DATA => Value::Data(host_data(body, number as usize)),
            tag::OTHER => Value::Other(text(body)),
            _ => panic!("a frame has the unknown tag {tag}"),
        })
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.remaining, Some(self.remaining))
    }
}

impl ExactSizeIterator for Values<'_> {}

/// The body is the class's name as a text value, then the bytes if they are few.
fn host_data(body: &[u8], byte_length: usize) -> HostData<'_> {
    let mut parts = Values::new(body, 1);
    let Some(Value::Text(class)) = parts.next() else { panic!("data in a frame starts with its class") };
    HostData::new(class, byte_length, parts.bytes)
}

impl<'a> Value<'a> {
    pub fn is_undefined(&self) -> bool {
        matches!(self, Self::Undefined)
    }

    /// A `TypeError` that says what was wanted and what came.
    #[cold]
    pub fn mismatch(self, wanted: impl fmt::Display) -> Error {
        Error::mismatch(wanted, self)
    }

    #[cold]
    pub fn out_of_range(self, wanted: impl fmt::Display) -> Error {
        Error::out_of_range(wanted, self)
    }

    /// Converts this value, and names it in any error.
    #[inline(always)]
    pub fn named<T>(self, name: &str, convert: impl FnOnce(Self) -> Result<T>) -> Result<T> {
        convert(self).map_err(|error| error.of(name))
    }

    /// As `named`, but `undefined` gives nothing.
    #[inline(always)]
    pub fn optional<T>(self, name: &str, convert: impl FnOnce(Self) -> Result<T>) -> Result<Option<T>> {
        if self.is_undefined() { Ok(None) } else { self.named(name, convert).map(Some) }
    }

    pub fn text(self) -> Result<&'a str> {
        if let Self::Text(text) = self { Ok(text) } else { Err(self.mismatch("a string")) }
    }

    pub fn list(self) -> Result<Values<'a>> {
        if let Self::List(list) = self { Ok(list) } else { Err(self.mismatch("an array")) }
    }

    pub fn boolean(self) -> Result<bool> {
        if let Self::Boolean(value) = self { Ok(value) } else { Err(self.mismatch("a boolean")) }
    }

    /// A length, offset or index.
    #[inline(always)]
    pub fn count(self) -> Result<u64> {
        const WANTED: &str = "an integer from 0 to 2^53 - 1";
        let Self::Number(number) = self else { return Err(self.mismatch(WANTED)) };
        let count = safe_integer(number).and_then(|integer| u64::try_from(integer).ok());
        count.ok_or_else(|| self.out_of_range(WANTED))
    }

    /// The options called `names`, in that order. Any other name is refused.
    #[inline]
    pub fn options<const N: usize>(self, names: [&str; N]) -> Result<[Value<'a>; N]> {
        let mut values = [Self::Undefined; N];
        match self {
            Self::Undefined => {}
            Self::Object(object) => {
                for (name, value) in object.entries() {
                    let index = names.iter().position(|known| *known == name);
                    values[index.ok_or_else(|| unknown_option(name, &names))?] = value;
                }
            }
            _ => {
                return Err(self
                    .mismatch(format_args!("an object, as in {{ {} }}", names.join(", ")))
                    .of("options"));
            }
        }
        Ok(values)
    }
}

#[cold]
fn unknown_option(name: &str, known: &[&str]) -> Error {
    Error::wrong_type(format!("unknown option '{name}'; the options are {}", known.join(", ")))
}

#[inline]
pub fn safe_integer(number: f64) -> Option<i64> {
    let integer = number as i64;
    (integer as f64 == number && integer.unsigned_abs() < 1 << 53).then_some(integer)
}

impl fmt::Display for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Undefined => f.write_str("undefined"),
            Self::Null => f.write_str("null"),
            Self::Boolean(value) => write!(f, "{value}"),
            Self::Number(f64::INFINITY) => f.write_str("Infinity"),
            Self::Number(f64::NEG_INFINITY) => f.write_str("-Infinity"),
            Self::Number(number) if number.abs() >= 1e21 => write!(f, "{number:e}"),
            Self::Number(number) => write!(f, "{number}"),
            Self::BigInt { bits, is_negative: true } => write!(f, "{}n", bits as i64),
            Self::BigInt { bits, .. } => write!(f, "{bits}n"),
            Self::Text(text) => write!(f, "\"{text:.60}\""),
            Self::Handle(handle) => write!(f, "a {}", handle.kind()),
            Self::Data(data) => write!(f, "{data}"),
            Self::List(list) => write!(f, "an array of {}", list.len()),
            Self::Object(_) => f.write_str("an object"),
            Self::HugeBigInt(description) | Self::Other(description) => f.write_str(description),
        }
    }
}
