//! Reads operands into rows of the width that a type has, and writes results back.

use super::bindings::Binding;
use super::decoder::Decoder;
use super::types::{is_signed, width_of};
use crate::module::literal;
use crate::slot::{Slot, Width};
use crate::windows::KERNEL_PARAMS;
use model::{Error, Result};
use ptx::{Class, Operand, Type};

impl<'m> Decoder<'_, 'm> {
    pub fn operands<const N: usize>(&self) -> Result<&'m [Operand; N]> {
        self.operands.try_into().map_err(|_| self.wrong_count(N))
    }

    pub fn wrong_count(&self, wanted: usize) -> Error {
        self.invalid(format_args!("needs {wanted} operands, got {}", self.operands.len()))
    }

    /// Reads the operands after the destination. Narrow integers are extended.
    pub fn sources<const N: usize>(&mut self, types: [Type; N]) -> Result<[Slot; N]> {
        if self.operands.len() != N + 1 {
            return Err(self.wrong_count(N + 1));
        }
        let mut slots = [Slot::EXCHANGE; N];
        for ((slot, operand), ty) in slots.iter_mut().zip(&self.operands[1..]).zip(types) {
            let value = self.read(operand, ty)?;
            *slot = self.extend(value, ty);
        }
        Ok(slots)
    }

    /// Writes the first operand.
    pub fn result(&mut self, value: Slot, ty: Type) -> Result<()> {
        self.write(self.operands.first().ok_or_else(|| self.wrong_count(1))?, value, ty)
    }

    /// Above a narrow type's bits, the row may hold anything.
    pub fn read(&mut self, operand: &Operand, ty: Type) -> Result<Slot> {
        match operand {
            Operand::Name(name) => self.read_name(name, ty),
            Operand::Not(inner) if ty.class == Class::Predicate => {
                let value = self.read(inner, ty)?;
                Ok(self.not(value))
            }
            Operand::Offset(base, offset) if ty.is_integer() => {
                let (base, offset) = (self.read(base, ty)?, self.constant(width_of(ty), *offset as u64));
                Ok(self.add(base, offset))
            }
            _ => {
                let bits =
                    literal(operand, ty).ok_or_else(|| self.invalid("has an operand of the wrong kind"))?;
                Ok(self.constant(width_of(ty), bits))
            }
        }
    }

    pub fn read_name(&mut self, name: &str, ty: Type) -> Result<Slot> {
        let value = match self.lookup(name)? {
            Some(Binding::Register(slot, declared)) if declared.bits >= ty.bits => slot,
            Some(Binding::Register(..)) => {
                return Err(self.invalid(format_args!("needs more bits than {name} has")));
            }
            Some(binding) => {
                let (base, offset) = self.address_of(binding)?;
                let offset = self.constant(Width::Long, offset);
                base.map_or(offset, |base| self.add(base, offset))
            }
            None => self.special_register(name)?,
        };
        if (value.width() == Width::Bit) != (ty.class == Class::Predicate) {
            return Err(self.invalid(format_args!("cannot take {name}")));
        }
        Ok(self.resize(value, width_of(ty), false))
    }

    /// A variable's address: a row, if it depends on the frame, and an offset.
    pub fn address_of(&mut self, binding: Binding) -> Result<(Option<Slot>, u64)> {
        Ok(match binding {
            Binding::Register(slot, _) if slot.width() != Width::Bit => (Some(slot), 0),
            Binding::Address(address) => (None, address),
            Binding::Shared(variable) => (None, self.linker.place(variable)?),
            Binding::Local(offset) => (Some(Slot::LOCAL_BASE), offset as u64),
            Binding::Param(bytes) => (Some(Slot::PARAM_BASE), bytes.start as u64),
            Binding::KernelParam(offset) => (None, KERNEL_PARAMS.address(0) + offset as u64),
            _ => return Err(self.invalid("has an operand of the wrong kind")),
        })
    }

    /// A register may be wider than the type, if the value has been extended to fill its own row.
    pub fn write(&mut self, operand: &Operand, value: Slot, ty: Type) -> Result<()> {
        let Operand::Name(name) = operand else { return Err(self.invalid("needs a register to write to")) };
        if name == "_" {
            return Ok(());
        }
        match self.lookup(name)? {
            Some(Binding::Register(slot, declared))
                if declared.bits >= ty.bits
                    && (slot.width() == Width::Bit) == (value.width() == Width::Bit) =>
            {
                let value = self.resize(value, slot.width(), is_signed(ty));
                self.copy(slot, value);
                Ok(())
            }
            _ => Err(self.invalid(format_args!("cannot write to {name}"))),
        }
    }

    /// The parts of `{a, b}` or of a vector register. Any other operand is its own one part.
    pub fn parts(&mut self, operand: &Operand) -> Result<Vec<Operand>> {
        if let Operand::Name(name) = operand
            && let Some(Binding::Vector(parts, _)) = self.lookup(name)?
        {
            let part = |part| Operand::Name(format!("{name}.{part}").into());
            return Ok("xyzw".chars().take(parts.len()).map(part).collect());
        }
        Ok(if let Operand::Vector(parts) = operand { parts.clone() } else { vec![operand.clone()] })
    }

    /// `mov`, which also packs a vector into a register and unpacks it.
    pub fn mov(&mut self) -> Result<()> {
        let is_vector = self.choice(&["v2", "v4"]).is_some();
        let (ty, [to, from]) = (self.take_type(|_| true)?, self.operands()?);
        let (to, from) = (self.parts(to)?, self.parts(from)?);
        let part = |count: usize| Type::new(Class::Bits, ty.bits / count as u32);
        match (to.len(), from.len()) {
            (1, 1) => {
                let value = self.read(&from[0], ty)?;
                self.write(&to[0], value, ty)
            }
            (count, other) if is_vector && count == other => {
                let mut values = Vec::new();
                for operand in &from {
                    let (value, kept) = (self.read(operand, ty)?, self.new_register(width_of(ty)));
                    self.copy(kept, value);
                    values.push(kept);
                }
                to.iter().zip(values).try_for_each(|(operand, value)| self.write(operand, value, ty))
            }
            (1, count @ (2 | 4)) if part(count).bits >= 8 => {
                let parts = from.iter().map(|it| self.read(it, part(count))).collect::<Result<Vec<_>>>()?;
                let whole = self.pack(&parts, ty);
                self.write(&to[0], whole, ty)
            }
            (count @ (2 | 4), 1) if part(count).bits >= 8 => {
                let whole = self.read(&from[0], ty)?;
                let parts = self.unpack(whole, ty, count as u32);
                to.iter().zip(parts).try_for_each(|(operand, value)| self.write(operand, value, part(count)))
            }
            _ => Err(self.invalid("has vectors of the wrong length")),
        }
    }
}
