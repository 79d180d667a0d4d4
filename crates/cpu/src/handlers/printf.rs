//! `printf` and `assert`. As on a GPU, the host's C library formats the numbers.

use std::ffi::{CString, c_char, c_int, c_long};
use std::io::{ErrorKind, Write};
use std::time::Duration;

use crate::exec::{Element, Fault, Lane, Machine, Op, Step};
use crate::slot::lanes;
use model::Address;

/// Bounds a width or a precision, and with them the text of one conversion.
const MAX_WIDTH: i32 = 1 << 16;

#[cfg_attr(target_env = "msvc", link(name = "legacy_stdio_definitions"))]
unsafe extern "C" {
    fn snprintf(buffer: *mut c_char, size: usize, format: *const c_char, ...) -> c_int;
}

/// Output: the number of arguments. Inputs: the format, and the buffer of arguments.
pub unsafe fn vprintf(vm: &mut Machine, op: &Op) -> Step {
    let [output, format, arguments, ..] = op.args;
    let mut text = Vec::new();
    for lane in lanes(vm.rows.mask) {
        let (format, next) = (u64::get(&vm.rows, format, lane), u64::get(&vm.rows, arguments, lane));
        let mut reader = Reader { vm, op, lane, next, count: 0 };
        let count = if format == 0 { -1 } else { reader.format(format, &mut text)? };
        count.set(&mut vm.rows, output, lane);
    }
    print(&text);
    Ok(())
}

/// Inputs: the condition's text, the file and the line.
pub unsafe fn assert_fail(vm: &mut Machine, op: &Op) -> Step {
    let [condition, file, line] = [0, 1, 2].map(|index| vm.rows.first(op.args[index]));
    let lane = vm.rows.first_lane();
    let mut reader = Reader { vm, op, lane, next: 0, count: 0 };
    let (condition, file) = (reader.string(condition, usize::MAX)?, reader.string(file, usize::MAX)?);
    let [condition, file] = [&condition, &file].map(|text| String::from_utf8_lossy(text));
    Err(Fault::new(
        "CUDA_ERROR_ASSERT",
        lane,
        op.instruction.origin,
        format!("assertion `{condition}` failed ({file}:{line})"),
    ))
}

/// Node makes a pipe non-blocking, so a full one is waited for. Text that nobody can take is dropped.
fn print(mut text: &[u8]) {
    let mut stdout = std::io::stdout().lock();
    loop {
        let written = if text.is_empty() { stdout.flush().map(|()| 0) } else { stdout.write(text) };
        match written {
            Ok(bytes @ 1..) => text = &text[bytes..],
            Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {
                std::thread::sleep(Duration::from_millis(1));
            }
            _ => return,
        }
    }
}

/// Reads one lane's strings and arguments, with the checks of any load.
struct Reader<'r, 'a> {
    vm: &'r mut Machine<'a>,
    op: &'r Op,
    lane: usize,
    next: Address,
    count: i32,
}

impl Reader<'_, '_> {
    fn read<T: Element>(&mut self, address: Address) -> Step<T> {
        self.vm.read(&self.op.access, self.lane, address)
    }

    fn argument<T: Element>(&mut self) -> Step<T> {
        let address = self.next.checked_next_multiple_of(size_of::<T>() as u64).unwrap_or(self.next);
        (self.next, self.count) = (address.wrapping_add(size_of::<T>() as u64), self.count + 1);
        self.read(address)
    }

    fn string(&mut self, address: Address, limit: usize) -> Step<Vec<u8>> {
        let mut text = Vec::new();
        while text.len() < limit
            && let byte @ 1.. = self.read::<u8>(address.wrapping_add(text.len() as u64))?
        {
            text.push(byte);
        }
        Ok(text)
    }

    fn format(&mut self, format: Address, text: &mut Vec<u8>) -> Step<i32> {
        let format = self.string(format, usize::MAX)?;
        let mut rest = &format[..];
        while !rest.is_empty() {
            text.extend(take(&mut rest, |byte| byte != b'%'));
            let start = rest;
            if let Some(specification) = rest.strip_prefix(b"%") {
                rest = specification;
                match self.convert(&mut rest)? {
                    Some(converted) => text.extend(converted),
                    None => text.extend(&start[..start.len() - rest.len()]),
                }
            }
        }
        Ok(self.count)
    }

    fn number(&mut self, rest: &mut &[u8]) -> Step<i32> {
        if let Some(after) = rest.strip_prefix(b"*") {
            *rest = after;
            return Ok((self.argument::<u32>()? as i32).clamp(-MAX_WIDTH, MAX_WIDTH));
        }
        let digits = take(rest, |byte| byte.is_ascii_digit());
        Ok(digits.iter().fold(0, |number, digit| (number * 10 + i32::from(digit - b'0')).min(MAX_WIDTH)))
    }

    /// One conversion, from after its `%`. Gives nothing for one that is unknown, such as `%n`.
    fn convert(&mut self, rest: &mut &[u8]) -> Step<Option<Vec<u8>>> {
        let flags = take(rest, |byte| b"-+ #0".contains(&byte));
        let width = self.number(rest)?;
        let precision = if take(rest, |byte| byte == b'.').is_empty() { -1 } else { self.number(rest)? };
        let size = take(rest, |byte| b"hlLjzt".contains(&byte));
        let Some(&kind) = rest.split_off_first() else { return Ok(None) };
        let mut buffer = vec![0u8; 512 + width.unsigned_abs() as usize + precision.max(0) as usize];
        macro_rules! print_with {
            ($conversion:expr, $precision:expr, $value:expr) => {{
                let (format, value) = ([b"%", flags, b"*.*", $conversion, b"\0"].concat(), $value);
                // SAFETY: the format is terminated, and its one conversion takes two ints and this value.
                unsafe {
                    snprintf(
                        buffer.as_mut_ptr().cast(),
                        buffer.len(),
                        format.as_ptr().cast(),
                        width,
                        $precision,
                        value,
                    )
                }
            }};
        }
        let length = match kind {
            b'%' => return Ok(Some(vec![kind])),
            b'd' | b'i' | b'o' | b'u' | b'x' | b'X' => match size {
                b"" | b"h" | b"hh" => {
                    print_with!(&[size, &[kind]].concat(), precision, self.argument::<u32>()?)
                }
                // A kernel's `long` has the size of the host's.
                b"l" if size_of::<c_long>() == 4 => print_with!(&[kind], precision, self.argument::<u32>()?),
                _ => print_with!(&[b'l', b'l', kind], precision, self.argument::<u64>()?),
            },
            b'a' | b'A' | b'e' | b'E' | b'f' | b'F' | b'g' | b'G' => {
                print_with!(&[kind], precision, f64::from_bits(self.argument()?))
            }
            b'c' => print_with!(b"c", -1, self.argument::<u32>()?),
            b'p' => {
                print_with!(b"p", -1, std::ptr::without_provenance::<u8>(self.argument::<u64>()? as usize))
            }
            b's' => {
                let string = match self.argument()? {
                    0 => b"(null)".to_vec(),
                    address => self.string(address, precision.try_into().unwrap_or(usize::MAX))?,
                };
                buffer.resize(buffer.len() + string.len(), 0);
                let string = CString::new(string).unwrap_or_default();
                print_with!(b"s", precision, string.as_ptr())
            }
            _ => return Ok(None),
        };
        buffer.truncate(length.max(0) as usize);
        Ok(Some(buffer))
    }
}

/// Splits off the bytes at the start that pass the test.
fn take<'t>(rest: &mut &'t [u8], test: fn(u8) -> bool) -> &'t [u8] {
    let (taken, after) = rest.split_at(rest.iter().take_while(|&&byte| test(byte)).count());
    *rest = after;
    taken
}
