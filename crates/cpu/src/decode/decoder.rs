//! The state of one function as it is decoded, with the steps that take modifiers and emit instructions.

use std::fmt::Display;

use smallvec::SmallVec;

use super::bindings::Scope;
use super::linker::Linker;
use crate::code::{BasicBlock, Exit, Routine, Uniform};
use crate::errors::unsupported;
use crate::handlers::Formula;
use crate::instruction::{Instruction, Integer, Opcode};
use crate::origins::Origin;
use crate::slot::{Slot, Width};
use model::{Error, Result};
use ptx::{Class, Function, Operand, Type, invalid};

pub struct Decoder<'l, 'm> {
    pub linker: &'l mut Linker<'m>,
    pub function: &'m Function,
    pub routine: Routine,
    pub scopes: Vec<Scope<'m>>,
    /// Instructions go to this basic block.
    current: usize,
    pub registers: u32,
    /// This is the flag that `add.cc` sets.
    pub carry: Slot,
    /// The `.param` variables that are in scope end here.
    pub param_top: usize,
    pub origin: Origin,
    pub line: u32,
    pub opcode: &'m str,
    /// No step has taken these modifiers of the instruction yet.
    pub modifiers: SmallVec<[&'m str; 8]>,
    pub operands: &'m [Operand],
}

impl<'l, 'm> Decoder<'l, 'm> {
    pub fn new(linker: &'l mut Linker<'m>, function: &'m Function) -> Self {
        linker.metadata.origins.start_function();
        Self {
            origin: linker.metadata.origins.add(function.line),
            linker,
            function,
            routine: Routine {
                blocks: vec![BasicBlock::default()],
                frame_bytes: 0,
                local_bytes: 0,
                param_bytes: 0,
                saved_bytes: 0,
                arguments: Vec::new(),
                results: Vec::new(),
            },
            scopes: Vec::new(),
            current: 0,
            registers: 1,
            carry: Slot::register(Width::Bit, 0),
            param_top: 0,
            line: function.line,
            opcode: "",
            modifiers: SmallVec::new(),
            operands: &[],
        }
    }

    pub fn unsupported(&self) -> Error {
        self.refuse(self.opcode)
    }

    pub fn refuse(&self, what: impl Display) -> Error {
        unsupported(format!("the CPU device does not support {what} (PTX line {})", self.line))
    }

    pub fn invalid(&self, problem: impl Display) -> Error {
        invalid(self.line, format_args!("{} {problem}", self.opcode))
    }

    /// Takes the first modifier that the function can read.
    pub fn take<T>(&mut self, read: impl Fn(&'m str) -> Option<T>) -> Option<T> {
        let (index, value) =
            self.modifiers.iter().enumerate().find_map(|(index, it)| Some((index, read(it)?)))?;
        self.modifiers.remove(index);
        Some(value)
    }

    /// Takes one of the modifiers.
    pub fn choice(&mut self, choices: &[&str]) -> Option<&'m str> {
        self.take(|modifier| choices.contains(&modifier).then_some(modifier))
    }

    pub fn required(&mut self, choices: &[&str]) -> Result<&'m str> {
        self.choice(choices).ok_or_else(|| self.unsupported())
    }

    pub fn has(&mut self, modifier: &str) -> bool {
        self.choice(&[modifier]).is_some()
    }

    /// Takes the next type, which must pass the test.
    pub fn take_type(&mut self, is_allowed: fn(Type) -> bool) -> Result<Type> {
        let found =
            self.take(Type::from_name).filter(|found| found.bits <= 64 && found.class != Class::Opaque);
        found.filter(|&found| is_allowed(found)).ok_or_else(|| self.unsupported())
    }

    pub fn new_register(&mut self, width: Width) -> Slot {
        self.registers += 1;
        Slot::register(width, self.registers - 1)
    }

    pub fn constant(&mut self, width: Width, value: u64) -> Slot {
        let value = if width == Width::Word { value & u64::from(u32::MAX) } else { value };
        self.linker.area.uniform(Uniform::Constant(value), width)
    }

    pub fn word(&mut self, value: u32) -> Slot {
        self.constant(Width::Word, value.into())
    }

    /// The operands must have the widths that the opcode's handler expects.
    pub fn build(&self, opcode: Opcode, outputs: &[Slot], inputs: &[Slot]) -> Instruction {
        let operands = outputs.iter().chain(inputs).copied().collect();
        Instruction { opcode, operands, outputs: outputs.len(), access: None, origin: self.origin }
    }

    pub fn push(&mut self, instruction: Instruction) {
        self.routine.blocks[self.current].ops.push(instruction);
    }

    pub fn emit(&mut self, opcode: Opcode, outputs: &[Slot], inputs: &[Slot]) {
        self.push(self.build(opcode, outputs, inputs));
    }

    /// Emits an instruction with one output, and gives that.
    pub fn produce(&mut self, opcode: Opcode, width: Width, inputs: &[Slot]) -> Slot {
        let output = self.new_register(width);
        self.emit(opcode, &[output], inputs);
        output
    }

    pub fn apply(&mut self, formula: Formula, inputs: &[Slot]) -> Slot {
        let opcode = Opcode::Compute(self.linker.formulas.len());
        self.linker.formulas.push(formula);
        self.produce(opcode, formula.output, inputs)
    }

    pub fn calculate(&mut self, operation: Integer, inputs: &[Slot]) -> Slot {
        let width = match operation {
            Integer::MultiplyWide { .. } | Integer::Widen { .. } => Width::Long,
            Integer::Narrow => Width::Word,
            Integer::Select => inputs[1].width(),
            _ => inputs[0].width(),
        };
        self.produce(Opcode::Integer(operation), width, inputs)
    }

    pub fn copy(&mut self, to: Slot, from: Slot) {
        self.emit(Opcode::Integer(Integer::Copy), &[to], &[from]);
    }

    pub fn new_block(&mut self) -> u32 {
        self.routine.blocks.push(BasicBlock::default());
        self.routine.blocks.len() as u32 - 1
    }

    /// Ends the basic block, and goes on in a new one.
    pub fn end_block(&mut self, exit: Exit) {
        let next = self.new_block();
        self.close_block(exit, next, next);
    }

    /// Falls through into a basic block, and goes on there.
    pub fn continue_at(&mut self, block: u32) {
        self.close_block(Exit::Next, block, block);
    }

    pub fn close_block(&mut self, exit: Exit, next: u32, go_on_in: u32) {
        let block = &mut self.routine.blocks[self.current];
        (block.exit, block.next, block.origin) = (exit, next, self.origin);
        self.current = go_on_in as usize;
    }
}
