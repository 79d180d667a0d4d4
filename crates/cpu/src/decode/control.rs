//! Branches and calls.

use std::ops::Range;

use super::bindings::Binding;
use super::decoder::Decoder;
use super::types::{U32, U64};
use crate::code::{Call, Exit};
use crate::instruction::{AccessKind, Opcode};
use crate::slot::{Slot, Width};
use model::Result;
use ptx::{Name, Operand};

impl Decoder<'_, '_> {
    pub fn branch(&mut self, guard: Option<(Slot, bool)>) -> Result<()> {
        self.has("uni");
        let [Operand::Name(label)] = self.operands else { return Err(self.invalid("needs a label")) };
        let target = self.label(label)?;
        match guard {
            Some((predicate, wanted)) => self.branch_if(predicate, wanted, target),
            None => {
                let unreachable = self.new_block();
                self.close_block(Exit::Next, target, unreachable);
            }
        }
        Ok(())
    }

    pub fn branch_if(&mut self, predicate: Slot, wanted: bool, target: u32) {
        let rest = self.new_block();
        let (taken, next) = if wanted { (target, rest) } else { (rest, target) };
        self.close_block(Exit::Branch { predicate, taken }, next, rest);
    }

    /// `brx.idx`, as a chain of branches.
    pub fn branch_table(&mut self) -> Result<()> {
        self.required(&["idx"])?;
        self.has("uni");
        let [index, Operand::Name(table)] = self.operands else {
            return Err(self.invalid("needs an index and a table"));
        };
        let Some(Binding::Table(labels)) = self.lookup(table)? else {
            return Err(self.invalid("needs a table"));
        };
        let index = self.read(index, U32)?;
        for (place, label) in labels.iter().enumerate() {
            let place = self.word(place as u32);
            let (is_chosen, target) = (self.equal(index, place), self.label(label)?);
            self.branch_if(is_chosen, true, target);
        }
        self.emit(Opcode::BadBranchIndex, &[], &[]);
        self.end_block(Exit::Quit);
        Ok(())
    }

    pub fn stop(&mut self, name: &str) -> Result<()> {
        if name == "nanosleep" {
            let (ty, [time]) = (self.take_type(|ty| ty == U32)?, self.operands()?);
            self.read(time, ty)?;
            self.emit(Opcode::Sleep, &[], &[]);
            return Ok(());
        }
        self.operands::<0>()?;
        self.has("uni");
        if matches!(name, "trap" | "brkpt") {
            self.emit(Opcode::Trap, &[], &[]);
        }
        self.end_block(if name == "ret" { Exit::Return } else { Exit::Quit });
        Ok(())
    }

    pub fn call(&mut self) -> Result<()> {
        self.has("uni");
        let (results, rest) = match self.operands {
            [Operand::List(results), rest @ ..] => (self.call_params(results)?, rest),
            rest => (Vec::new(), rest),
        };
        let (name, arguments) = match rest {
            [Operand::Name(name), Operand::List(arguments), ..] => (name, self.call_params(arguments)?),
            [Operand::Name(name), ..] => (name, Vec::new()),
            _ => return Err(self.invalid("needs a function")),
        };
        match self.linker.module.functions.get(name) {
            Some(&index) if !self.linker.require(index) => {
                return self.call_device(name, &arguments, &results);
            }
            Some(_) => {}
            None => self.linker.require_address_taken(),
        }
        let target = self.read_name(name, U64)?;
        self.linker.metadata.is_straight = false;
        self.end_block(Exit::Call(Box::new(Call { target, arguments, results })));
        Ok(())
    }

    fn call_params(&mut self, operands: &[Operand]) -> Result<Vec<Range<usize>>> {
        let bytes = |operand: &Operand| match operand {
            Operand::Name(name) => self.call_param(name),
            _ => Err(self.refuse("passing a constant other than as a .param variable")),
        };
        operands.iter().map(bytes).collect()
    }

    /// Calls a function that the module only declares, and that the device provides.
    fn call_device(
        &mut self,
        name: &Name,
        arguments: &[Range<usize>],
        results: &[Range<usize>],
    ) -> Result<()> {
        match (name.as_str(), arguments) {
            ("vprintf", [format, values]) => {
                let inputs = [format, values].map(|argument| self.load_param(argument.start, U64));
                let count = self.new_register(Width::Word);
                let access = self.new_access(AccessKind::Read);
                self.emit_access(Opcode::Printf, access, (Some(inputs[0]), 0), &[count], &inputs[1..]);
                if let Some(result) = results.first() {
                    self.store_param(result.start, count, U32);
                }
            }
            ("__assertfail", [condition, file, line, ..]) => {
                let [condition, file, line] = [(condition, U64), (file, U64), (line, U32)]
                    .map(|(argument, ty)| self.load_param(argument.start, ty));
                let access = self.new_access(AccessKind::Read);
                self.emit_access(Opcode::AssertFail, access, (Some(condition), 0), &[], &[file, line]);
            }
            ("malloc", [bytes]) if results.len() == 1 => {
                let bytes = self.load_param(bytes.start, U64);
                let address = self.produce(Opcode::Malloc, Width::Long, &[bytes]);
                self.store_param(results[0].start, address, U64);
            }
            ("free", [address]) => {
                let address = self.load_param(address.start, U64);
                self.emit(Opcode::Free, &[], &[address]);
            }
            _ => return Err(self.refuse(format_args!("a call to {name}"))),
        }
        Ok(())
    }
}
