//! A module's syntax tree, with its symbols indexed and its variables in memory.

use std::collections::HashMap;
use std::sync::Arc;

use super::errors::unsupported;
use super::heap::{Heap, Lease, Role};
use super::windows;
use model::{Address, Result};
use ptx::{self, Class, Name, Operand, Space, Type, Variable, invalid};

pub struct LoadedModule {
    pub syntax: ptx::Module,
    /// Places in `syntax.functions`: the definition, where there is one.
    pub functions: HashMap<Name, usize>,
    /// Places in `syntax.variables`.
    pub variables: HashMap<Name, usize>,
    pub memory: HashMap<Name, Lease>,
}

impl LoadedModule {
    pub fn new(heap: &Arc<Heap>, syntax: ptx::Module) -> Result<Self> {
        if syntax.address_size != 64 {
            return Err(unsupported("the CPU device needs PTX with .address_size 64"));
        }
        let (mut functions, mut variables, mut memory) = (HashMap::new(), HashMap::new(), HashMap::new());
        for (index, function) in syntax.functions.iter().enumerate() {
            if function.body.is_some() || !functions.contains_key(&function.name) {
                functions.insert(function.name.clone(), index);
            }
        }
        for (alias, name) in &syntax.aliases {
            if let Some(&index) = functions.get(name) {
                functions.insert(alias.clone(), index);
            }
        }
        for (index, variable) in syntax.variables.iter().enumerate() {
            if variables
                .insert(variable.name.clone(), index)
                .is_some_and(|_| memory.contains_key(&variable.name))
            {
                return Err(invalid(variable.line, format_args!("{} is defined twice", variable.name)));
            }
            if has_memory(variable) {
                memory.insert(variable.name.clone(), allocate(heap, variable)?);
            }
        }
        let module = Self { syntax, functions, variables, memory };
        for variable in module.syntax.variables.iter().filter(|variable| has_memory(variable)) {
            module.initialize(variable, &module.memory[&variable.name])?;
        }
        Ok(module)
    }

    /// Of a function, or of a variable in global or constant memory.
    pub fn address_of(&self, name: &str) -> Option<Address> {
        let variable = self.memory.get(name).map(|lease| lease.allocation.start);
        variable.or_else(|| self.functions.get(name).copied().map(windows::function))
    }

    /// Gives a variable its first value, in fresh memory that `allocate` made for it.
    pub fn initialize(&self, variable: &Variable, lease: &Lease) -> Result<()> {
        let Some(initializer) = &variable.initializer else { return Ok(()) };
        // SAFETY: the allocation has this size, and no kernel knows its address yet.
        let bytes =
            unsafe { std::slice::from_raw_parts_mut(lease.allocation.host(), variable.size() as usize) };
        let mut shape = variable.dimensions.clone();
        shape.extend((variable.lanes > 1).then_some(u64::from(variable.lanes)));
        self.write(bytes, &shape, variable.element, initializer).ok_or_else(|| {
            invalid(variable.line, format_args!("the initialiser does not fit {}", variable.name))
        })
    }

    fn write(&self, bytes: &mut [u8], shape: &[u64], element: Type, value: &Operand) -> Option<()> {
        match (shape, value) {
            ([length, inner @ ..], Operand::Vector(items)) if items.len() as u64 <= *length => {
                let stride = bytes.len().checked_div(*length as usize).unwrap_or(0);
                let mut items = items.iter().enumerate();
                items.try_for_each(|(at, item)| {
                    self.write(&mut bytes[at * stride..][..stride], inner, element, item)
                })
            }
            ([], _) => {
                bytes.copy_from_slice(self.evaluate(value, element)?.to_le_bytes().get(..bytes.len())?);
                Some(())
            }
            _ => None,
        }
    }

    fn evaluate(&self, value: &Operand, element: Type) -> Option<u64> {
        match value {
            Operand::Name(name) => self.address_of(name),
            Operand::Offset(base, offset) => Some(self.evaluate(base, element)?.wrapping_add_signed(*offset)),
            Operand::Apply(parts) => match &**parts {
                [Operand::Name(name), Operand::List(inner)] if name == "generic" => {
                    self.evaluate(inner.first()?, element)
                }
                // A mask picks one byte of an address.
                [Operand::Integer(mask), Operand::List(inner)] => (self.evaluate(inner.first()?, element)?
                    & *mask as u64)
                    .checked_shr(mask.trailing_zeros()),
                _ => None,
            },
            _ => literal(value, element),
        }
    }
}

fn has_memory(variable: &Variable) -> bool {
    matches!(variable.space, Space::Global | Space::Const)
        && !variable.is_extern
        && variable.element.class != Class::Opaque
}

pub fn allocate(heap: &Arc<Heap>, variable: &Variable) -> Result<Lease> {
    let role = Role::Variable { symbol: variable.name.clone(), is_const: variable.space == Space::Const };
    heap.allocate(variable.size(), role)
}

/// The bits of a number, as the type holds it.
pub fn literal(value: &Operand, element: Type) -> Option<u64> {
    let real = match (value, element.class, element.bits) {
        (&Operand::Integer(value), Class::Predicate, _) => return Some((value != 0).into()),
        (&Operand::Integer(value), Class::Float, 32 | 64) => value as f64,
        (&Operand::Integer(value), ..) => return Some(value as u64),
        (&Operand::Single(bits), _, 32) => return Some(bits.into()),
        (&Operand::Single(bits), ..) => f32::from_bits(bits).into(),
        (&Operand::Double(bits), ..) => f64::from_bits(bits),
        _ => return None,
    };
    match element.bits {
        32 => Some((real as f32).to_bits().into()),
        64 => Some(real.to_bits()),
        _ => None,
    }
}
