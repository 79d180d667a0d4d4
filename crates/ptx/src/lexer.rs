//! Splits the text into tokens, one ahead of the parser.

use std::fmt;

use super::{Name, invalid};
use model::{Error, Result};

/// Blocks, initialisers and expressions may nest this deep.
const MAX_DEPTH: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Token<'a> {
    /// A name, or an opcode with its modifiers.
    Word(&'a str),
    /// Without its dot.
    Directive(&'a str),
    Number(&'a str),
    /// Without its quotes.
    Text(&'a str),
    Mark(u8),
    End,
}

impl fmt::Display for Token<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Word(text) | Self::Number(text) => write!(f, "'{text:.60}'"),
            Self::Directive(name) => write!(f, "'.{name:.60}'"),
            Self::Text(_) => f.write_str("a string"),
            Self::Mark(mark) => write!(f, "'{}'", mark.escape_ascii()),
            Self::End => f.write_str("the end of the text"),
        }
    }
}

pub struct Tokens<'a> {
    text: &'a str,
    position: usize,
    depth: usize,
    pub next: Token<'a>,
    /// The line of `next`.
    pub line: u32,
}

fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'$'
}

impl<'a> Tokens<'a> {
    pub fn new(text: &'a str) -> Result<Self> {
        let text = text.trim_start_matches('\u{feff}').trim_end_matches('\0');
        let mut tokens = Self { text, position: 0, depth: 0, next: Token::End, line: 1 };
        tokens.take()?;
        Ok(tokens)
    }

    pub fn take(&mut self) -> Result<Token<'a>> {
        self.skip_blanks()?;
        let following = self.scan()?;
        Ok(std::mem::replace(&mut self.next, following))
    }

    pub fn eat(&mut self, mark: u8) -> Result<bool> {
        let found = self.next == Token::Mark(mark);
        if found {
            self.take()?;
        }
        Ok(found)
    }

    pub fn expect(&mut self, mark: u8) -> Result<()> {
        if self.eat(mark)? { Ok(()) } else { Err(self.expected(Token::Mark(mark))) }
    }

    pub fn name(&mut self) -> Result<Name> {
        let Token::Word(word) = self.next else { return Err(self.expected("a name")) };
        self.take()?;
        Ok(word.into())
    }

    /// Drops all tokens up to and including the mark.
    pub fn skip_past(&mut self, mark: u8) -> Result<()> {
        while self.next != Token::Mark(mark) && self.next != Token::End {
            self.take()?;
        }
        self.expect(mark)
    }

    /// Reads items with commas between them, and then the closing mark.
    pub fn list<T>(&mut self, close: u8, item: fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(close)? {
            if !items.is_empty() && !self.eat(b',')? {
                return Err(self.expected(format_args!("',' or {}", Token::Mark(close))));
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// Counts a level of nesting, so that no text can overflow the stack.
    pub fn descend(&mut self) -> Result<()> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return Err(invalid(self.line, format_args!("nested more than {MAX_DEPTH} deep")));
        }
        Ok(())
    }

    pub fn ascend(&mut self) {
        self.depth -= 1;
    }

    pub fn expected(&self, wanted: impl fmt::Display) -> Error {
        invalid(self.line, format_args!("expected {wanted}, got {}", self.next))
    }

    fn byte(&self, ahead: usize) -> u8 {
        self.text.as_bytes().get(self.position + ahead).copied().unwrap_or(0)
    }

    fn skip_blanks(&mut self) -> Result<()> {
        loop {
            match self.byte(0) {
                b'\n' => {
                    self.line = self.line.saturating_add(1);
                    self.position += 1;
                }
                b' ' | b'\t' | b'\r' | b'\x0c' => self.position += 1,
                // Old compilers write debug data as `@@DWARF` lines.
                mark @ (b'/' | b'@') if self.byte(1) == mark => {
                    let rest = &self.text[self.position..];
                    self.position += rest.find('\n').unwrap_or(rest.len());
                }
                b'/' if self.byte(1) == b'*' => {
                    let (comment, _) = self.text[self.position + 2..]
                        .split_once("*/")
                        .ok_or_else(|| invalid(self.line, "the comment never ends"))?;
                    self.line = self.line.saturating_add(comment.matches('\n').count() as u32);
                    self.position += comment.len() + 4;
                }
                _ => return Ok(()),
            }
        }
    }

    fn scan(&mut self) -> Result<Token<'a>> {
        let (start, first) = (self.position, self.byte(0));
        if start == self.text.len() {
            return Ok(Token::End);
        }
        self.position += 1;
        Ok(match first {
            b'0'..=b'9' => {
                self.skip_name(true);
                let digits = &self.text[start..self.position];
                let mantissa = digits.strip_suffix(['e', 'E']);
                if mantissa.is_some_and(|text| text.parse::<f64>().is_ok()) && b"+-".contains(&self.byte(0)) {
                    self.position += 1;
                    self.skip_name(false);
                }
                Token::Number(&self.text[start..self.position])
            }
            b'.' if is_name_byte(self.byte(0)) => {
                self.skip_name(false);
                Token::Directive(&self.text[start + 1..self.position])
            }
            b'"' => self.scan_text()?,
            _ if is_name_byte(first) || first == b'%' && is_name_byte(self.byte(0)) => {
                self.skip_name(true);
                Token::Word(&self.text[start..self.position])
            }
            _ if first.is_ascii_punctuation() => Token::Mark(first),
            _ => return Err(invalid(self.line, format_args!("unexpected byte 0x{first:02x}"))),
        })
    }

    fn skip_name(&mut self, with_dots: bool) {
        loop {
            match self.byte(0) {
                byte if is_name_byte(byte) => self.position += 1,
                b'.' if with_dots => self.position += 1,
                b':' if self.byte(1) == b':' => self.position += 2,
                _ => return,
            }
        }
    }

    fn scan_text(&mut self) -> Result<Token<'a>> {
        let start = self.position;
        loop {
            match self.byte(0) {
                b'"' => break,
                b'\n' | 0 => return Err(invalid(self.line, "the string never ends")),
                b'\\' if matches!(self.byte(1), b'"' | b'\\') => self.position += 2,
                _ => self.position += 1,
            }
        }
        self.position += 1;
        Ok(Token::Text(&self.text[start..self.position - 1]))
    }
}
