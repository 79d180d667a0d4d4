//! Loads, stores, atomics and fences.

use super::decoder::Decoder;
use super::types::{PRED, U64, is_signed, is_word_or_long, width_of};
use crate::code::Uniform;
use crate::instruction::{
    Access, AccessKind, Atomic, Instruction, MemoryOrder, MemoryScope, Opcode, Provenance,
};
use crate::slot::{Slot, Width};
use crate::windows::KERNEL_PARAMS;
use model::Result;
use ptx::{Class, Operand, Space, Type};

/// These change where a GPU keeps the bytes, and never what they are.
const CACHE_HINTS: &[&str] = &[
    "weak",
    "nc",
    "ca",
    "cg",
    "cs",
    "lu",
    "wb",
    "wt",
    "L1",
    "L2",
    "L1::evict_normal",
    "L1::evict_unchanged",
    "L1::evict_first",
    "L1::evict_last",
    "L1::no_allocate",
    "L2::evict_normal",
    "L2::evict_first",
    "L2::evict_last",
    "L2::64B",
    "L2::128B",
    "L2::256B",
];

impl Decoder<'_, '_> {
    /// Takes the modifiers that order and cache an access.
    pub fn ordering(&mut self) -> (Option<MemoryOrder>, MemoryScope) {
        while self.choice(CACHE_HINTS).is_some() {}
        let scope = match self.choice(&["cta", "gpu", "sys"]) {
            Some("cta") => MemoryScope::Block,
            _ => MemoryScope::Device,
        };
        let order = self.take(|modifier| match modifier {
            "volatile" | "relaxed" | "cv" => Some(MemoryOrder::Relaxed),
            "acquire" => Some(MemoryOrder::Acquire),
            "release" => Some(MemoryOrder::Release),
            "acq_rel" | "sc" => Some(MemoryOrder::AcquireRelease),
            _ => None,
        });
        (order, scope)
    }

    /// The row and the offset in `[a+4]`.
    pub fn address(&mut self, operand: &Operand) -> Result<(Option<Slot>, u64)> {
        let Operand::Address(parts) = operand else {
            return Err(self.invalid("needs an address in brackets"));
        };
        let (base, offset) = match &parts[..] {
            [Operand::Offset(base, offset)] => (&**base, *offset),
            [base] => (base, 0),
            _ => return Err(self.unsupported()),
        };
        let (base, start) = match base {
            &Operand::Integer(address) => (None, address as u64),
            Operand::Name(name) => {
                let binding = self.lookup(name)?;
                self.address_of(
                    binding
                        .ok_or_else(|| self.invalid(format_args!("names {name}, which is not declared")))?,
                )?
            }
            _ => return Err(self.unsupported()),
        };
        Ok((base, start.wrapping_add_signed(offset)))
    }

    /// Takes the next state space among the modifiers, and those for order and scope.
    pub fn new_access(&mut self, kind: AccessKind) -> Access {
        let is_volatile_data = self.modifiers.contains(&"volatile");
        let (space, (order, scope)) = (self.take(Space::from_name), self.ordering());
        let usual = if kind == AccessKind::Update { MemoryOrder::Relaxed } else { MemoryOrder::Weak };
        let (site, order) = (self.linker.metadata.sites.len() as u32, order.unwrap_or(usual));
        let provenance = Provenance::UNKNOWN;
        let access = Access {
            site,
            origin: self.origin,
            space,
            kind,
            order,
            scope,
            is_volatile_data,
            provenance,
            ..Access::default()
        };
        self.linker.metadata.sites.push(access);
        access
    }

    /// Emits an instruction on memory. The row of addresses becomes its first input, before the others.
    pub fn emit_access(
        &mut self,
        opcode: Opcode,
        access: Access,
        (base, offset): (Option<Slot>, u64),
        outputs: &[Slot],
        inputs: &[Slot],
    ) {
        let base = base
            .unwrap_or_else(|| self.constant(if offset >> 32 == 0 { Width::Word } else { Width::Long }, 0));
        let access = Some(Access { offset: offset as i64, ..access });
        self.push(Instruction { access, ..self.build(opcode, outputs, &[&[base], inputs].concat()) });
    }

    /// The type and the registers of a load or a store.
    fn transfer(&mut self, data: &Operand) -> Result<(Type, Vec<Operand>)> {
        let (ty, parts) = (self.take_type(|ty| ty.bits >= 8)?, self.parts(data)?);
        let count = self.choice(&["v2", "v4"]).map_or(1, |vector| if vector == "v2" { 2 } else { 4 });
        if ty.bytes() as usize * count > 16 {
            return Err(self.unsupported());
        }
        if parts.len() != count {
            return Err(self.invalid(format_args!("needs {count} values, got {}", parts.len())));
        }
        Ok((ty, parts))
    }

    pub fn load(&mut self) -> Result<()> {
        let [data, address] = self.operands()?;
        let (ty, parts) = self.transfer(data)?;
        let (address, bytes) = (self.address(address)?, ty.bytes() as usize);
        let values: Vec<_> = if let Some(start) = self.kernel_param(address, bytes * parts.len()) {
            self.ordering();
            let param = |index| Uniform::Param { offset: start + index * bytes, bytes };
            (0..parts.len()).map(|index| self.linker.area.uniform(param(index), width_of(ty))).collect()
        } else {
            let values: Vec<_> = parts.iter().map(|_| self.new_register(width_of(ty))).collect();
            let access = self.new_access(AccessKind::Read);
            self.emit_access(Opcode::Load { bytes: ty.bytes() }, access, address, &values, &[]);
            values
        };
        parts.iter().zip(values).try_for_each(|(part, value)| {
            let value = if is_signed(ty) { self.extend(value, ty) } else { value };
            self.write(part, value, ty)
        })
    }

    /// The offset of a load that lies within the launch's parameters, and so is the same for all threads.
    fn kernel_param(&mut self, (base, address): (Option<Slot>, u64), bytes: usize) -> Option<usize> {
        let offset = usize::try_from(address.checked_sub(KERNEL_PARAMS.address(0))?).ok()?;
        let is_within = base.is_none() && offset.saturating_add(bytes) <= self.linker.metadata.param_bytes;
        (is_within && self.choice(&["param", "param::entry"]).is_some()).then_some(offset)
    }

    /// Reads an argument of a call to a function that the device provides.
    pub fn load_param(&mut self, offset: usize, ty: Type) -> Slot {
        let (access, value) = (self.new_access(AccessKind::Read), self.new_register(width_of(ty)));
        let address = (Some(Slot::PARAM_BASE), offset as u64);
        self.emit_access(Opcode::Load { bytes: ty.bytes() }, access, address, &[value], &[]);
        value
    }

    /// Writes the result of such a call.
    pub fn store_param(&mut self, offset: usize, value: Slot, ty: Type) {
        let (access, address) = (self.new_access(AccessKind::Write), (Some(Slot::PARAM_BASE), offset as u64));
        self.emit_access(Opcode::Store { bytes: ty.bytes() }, access, address, &[], &[value]);
    }

    pub fn store(&mut self) -> Result<()> {
        let [address, data] = self.operands()?;
        let ((ty, parts), address) = (self.transfer(data)?, self.address(address)?);
        let values = parts.iter().map(|part| self.read(part, ty)).collect::<Result<Vec<_>>>()?;
        let access = self.new_access(AccessKind::Write);
        self.emit_access(Opcode::Store { bytes: ty.bytes() }, access, address, &[], &values);
        Ok(())
    }

    /// `atom` gives the old value, and `red` does not.
    pub fn atomic(&mut self, has_result: bool) -> Result<()> {
        let operation = self.take(atomic_operation).ok_or_else(|| self.unsupported())?;
        let ty = self.take_type(|_| true)?;
        let is_known = match (operation, ty.class) {
            (Atomic::Add, Class::Float | Class::HalfPair | Class::BFloat) => true,
            (Atomic::CompareAndSwap, Class::Bits) => ty.bits >= 16,
            _ => is_word_or_long(ty),
        };
        if !is_known {
            return Err(self.unsupported());
        }
        self.has("noftz");
        let (first, count) = (usize::from(has_result), 2 + usize::from(operation == Atomic::CompareAndSwap));
        if self.operands.len() != first + count {
            return Err(self.wrong_count(first + count));
        }
        let operands = &self.operands[first..];
        let (address, old) = (self.address(&operands[0])?, self.new_register(width_of(ty)));
        let inputs = [self.read(&operands[1], ty)?, self.read(&operands[count - 1], ty)?];
        let access = self.new_access(AccessKind::Update);
        self.emit_access(Opcode::Atomic(operation, ty), access, address, &[old], &inputs);
        if has_result { self.result(old, ty) } else { Ok(()) }
    }

    pub fn fence(&mut self) -> Result<()> {
        self.operands::<0>()?;
        let (order, scope) = self.ordering();
        self.has("gl");
        self.emit(Opcode::Fence(order.unwrap_or(MemoryOrder::AcquireRelease), scope), &[], &[]);
        Ok(())
    }

    /// A prefetch never faults.
    pub fn prefetch(&mut self) -> Result<()> {
        let [address] = self.operands()?;
        self.ordering();
        self.take(Space::from_name);
        self.address(address).map(drop)
    }

    pub fn convert_address(&mut self) -> Result<()> {
        self.has("to");
        self.take(Space::from_name).ok_or_else(|| self.unsupported())?;
        let ty = self.take_type(is_word_or_long)?;
        let [address] = self.sources([ty])?;
        self.result(address, ty)
    }

    pub fn test_space(&mut self) -> Result<()> {
        let ([address], truth) = (self.sources([U64])?, self.new_register(Width::Bit));
        let access = self.new_access(AccessKind::Read);
        self.emit_access(Opcode::IsInSpace, access, (Some(address), 0), &[truth], &[]);
        self.result(truth, PRED)
    }
}

fn atomic_operation(name: &str) -> Option<Atomic> {
    Some(match name {
        "and" => Atomic::And,
        "or" => Atomic::Or,
        "xor" => Atomic::Xor,
        "cas" => Atomic::CompareAndSwap,
        "exch" => Atomic::Exchange,
        "add" => Atomic::Add,
        "inc" => Atomic::Increment,
        "dec" => Atomic::Decrement,
        "min" => Atomic::Min,
        "max" => Atomic::Max,
        _ => return None,
    })
}
