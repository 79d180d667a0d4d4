//! A module, with its directives and the heads of its functions.

use super::lexer::{Token, Tokens};
use super::{Directive, Function, Module, Space};
use model::Result;

impl Tokens<'_> {
    pub fn module(&mut self) -> Result<Module> {
        let mut module = Module { version: self.version()?, address_size: 32, ..Module::default() };
        while self.next != Token::End {
            let mut is_extern = false;
            while let Token::Directive(linkage @ ("extern" | "visible" | "weak" | "common")) = self.next {
                is_extern |= linkage == "extern";
                self.take()?;
            }
            match self.next {
                Token::Directive("entry" | "func") => module.functions.push(self.function()?),
                Token::Directive(name @ ("target" | "address_size" | "file" | "alias")) => {
                    self.take()?;
                    self.module_directive(name, &mut module)?;
                }
                Token::Directive("section") => self.skip_past(b'}')?,
                Token::Directive("pragma") | Token::Mark(b';') => self.skip_past(b';')?,
                _ => module.variables.extend(self.variables(is_extern)?),
            }
        }
        if module.target.is_empty() {
            return Err(self.expected("'.target'"));
        }
        Ok(module)
    }

    fn version(&mut self) -> Result<(u32, u32)> {
        if self.next == Token::Directive("version") {
            self.take()?;
            if let Token::Number(text) = self.next
                && let Some((major, minor)) = text.split_once('.')
                && let (Ok(major), Ok(minor)) = (major.parse(), minor.parse())
            {
                self.take()?;
                return Ok((major, minor));
            }
        }
        Err(self.expected("'.version' and a number such as 8.0"))
    }

    fn module_directive(&mut self, name: &str, module: &mut Module) -> Result<()> {
        match name {
            "target" => {
                module.target = self.name()?;
                while self.eat(b',')? {
                    self.name()?;
                }
            }
            "address_size" => module.address_size = self.unsigned()?,
            "file" => {
                let number = self.unsigned()?;
                let Token::Text(path) = self.next else { return Err(self.expected("a file name")) };
                module.files.push((number, path.replace(r"\\", r"\")));
                self.take()?;
                while self.eat(b',')? {
                    self.unsigned::<u64>()?;
                }
            }
            _ => {
                let alias = self.name()?;
                self.expect(b',')?;
                module.aliases.push((alias, self.name()?));
                self.expect(b';')?;
            }
        }
        Ok(())
    }

    fn function(&mut self) -> Result<Function> {
        let line = self.line;
        let is_entry = self.take()? == Token::Directive("entry");
        self.skip_attribute()?;
        let (returns, name, params) = (self.params()?, self.name()?, self.params()?);
        let mut directives = Vec::new();
        while let Token::Directive(name) = self.next
            && !matches!(name, "extern" | "visible" | "weak" | "entry" | "func")
            && Space::from_name(name).is_none()
        {
            self.take()?;
            let mut values = Vec::new();
            if name == "pragma" {
                self.skip_past(b';')?;
            }
            while matches!(self.next, Token::Number(_)) || self.eat(b',')? {
                values.push(self.unsigned()?);
            }
            directives.push(Directive { name: name.into(), values });
        }
        let mut body = None;
        if self.eat(b'{')? {
            self.block(body.insert(Vec::new()))?;
        } else if !matches!(self.next, Token::Directive(_)) {
            self.expect(b';')?;
        }
        Ok(Function { name, line, is_entry, returns, params, directives, body })
    }
}
