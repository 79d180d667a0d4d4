//! Declarations of variables, registers and parameters.

use super::lexer::{Token, Tokens};
use super::{Class, Name, Operand, Space, Type, Variable, invalid};
use model::Result;

/// One `%r<n>` may declare this many registers.
const MAX_REGISTERS: u64 = 1 << 24;
const MAX_VARIABLE_BYTES: u64 = 1 << 40;

impl Tokens<'_> {
    pub fn params(&mut self) -> Result<Vec<Variable>> {
        if !self.eat(b'(')? {
            return Ok(Vec::new());
        }
        self.list(b')', |tokens| {
            let kind = tokens.variable_kind(false)?;
            tokens.variable(kind)
        })
    }

    /// `.attribute(.managed)` or `.attribute(.unified(1, 2))`
    pub fn skip_attribute(&mut self) -> Result<()> {
        if self.next == Token::Directive("attribute") {
            self.skip_past(b')')?;
            self.eat(b')')?;
        }
        Ok(())
    }

    /// One declaration, which may have several names.
    pub fn variables(&mut self, is_extern: bool) -> Result<Vec<Variable>> {
        let kind = self.variable_kind(is_extern)?;
        let mut variables = vec![self.variable(kind.clone())?];
        while self.eat(b',')? {
            variables.push(self.variable(kind.clone())?);
        }
        self.expect(b';')?;
        Ok(variables)
    }

    /// All that comes before the name.
    fn variable_kind(&mut self, is_extern: bool) -> Result<Variable> {
        let (mut space, mut element, mut align, mut lanes, mut is_pointer) = (None, None, None, 1, false);
        while let Token::Directive(name) = self.next {
            match name {
                "attribute" => {
                    self.skip_attribute()?;
                    continue;
                }
                "align" => {
                    self.take()?;
                    let (line, bytes) = (self.line, self.unsigned::<u32>()?);
                    if !bytes.is_power_of_two() {
                        return Err(invalid(
                            line,
                            format_args!("an alignment of {bytes} is no power of two"),
                        ));
                    }
                    // After `.ptr`, the alignment and the space are those of what it points to.
                    if !is_pointer {
                        align = Some(bytes);
                    }
                    continue;
                }
                "ptr" => is_pointer = true,
                "v2" => lanes = 2,
                "v4" => lanes = 4,
                "v8" => lanes = 8,
                _ => match (Space::from_name(name), Type::from_name(name)) {
                    (Some(named), _) => space = space.or(Some(named)),
                    (_, Some(named)) => element = Some(named),
                    _ => return Err(self.expected("a declaration")),
                },
            }
            self.take()?;
        }
        let space = space.ok_or_else(|| self.expected("a declaration"))?;
        let element = element.ok_or_else(|| self.expected("a type"))?;
        Ok(Variable {
            name: Name::default(),
            line: self.line,
            space,
            element,
            lanes,
            align: align.unwrap_or(element.bytes() * lanes),
            dimensions: Vec::new(),
            run: None,
            is_extern,
            is_pointer,
            initializer: None,
        })
    }

    fn variable(&mut self, kind: Variable) -> Result<Variable> {
        let mut variable = Variable { line: self.line, name: self.name()?, ..kind };
        if self.eat(b'<')? {
            let count = self.unsigned::<u64>()?;
            if count > MAX_REGISTERS {
                let problem = format_args!("{count} registers are more than the limit of {MAX_REGISTERS}");
                return Err(invalid(variable.line, problem));
            }
            variable.run = Some(count as u32);
            self.expect(b'>')?;
        }
        while self.eat(b'[')? {
            variable.dimensions.push(if self.next == Token::Mark(b']') { 0 } else { self.unsigned()? });
            self.expect(b']')?;
        }
        if self.eat(b'=')? {
            if variable.element.class == Class::Opaque {
                self.skip_past(b'}')?;
            } else {
                variable.initializer = Some(self.operand()?.unbracketed());
            }
        }
        if let (Some(length @ 0), Some(Operand::Vector(items))) =
            (variable.dimensions.first_mut(), &variable.initializer)
        {
            *length = items.len() as u64;
        }
        if variable.size() > MAX_VARIABLE_BYTES {
            let problem = format_args!("{} has more than {MAX_VARIABLE_BYTES} bytes", variable.name);
            return Err(invalid(variable.line, problem));
        }
        Ok(variable)
    }
}
