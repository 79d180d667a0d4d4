//! What names mean. Inner braces shadow outer ones, and those shadow the module.

use std::collections::HashMap;
use std::ops::Range;

use super::bindings::{Binding, Scope};
use super::decoder::Decoder;
use super::types::width_of;
use crate::windows::MAX_CELL_BYTES;
use model::Result;
use ptx::{Name, Space, Variable, invalid};

/// The driver's own limit.
const MAX_KERNEL_PARAM_BYTES: u64 = 32764;

impl<'m> Decoder<'_, 'm> {
    pub fn open_scope(&mut self, labels: HashMap<&'m Name, u32>) {
        self.scopes.push(Scope {
            labels,
            names: HashMap::new(),
            runs: HashMap::new(),
            param_top: self.param_top,
        });
    }

    pub fn close_scope(&mut self) {
        self.param_top = self.scopes.pop().map_or(0, |scope| scope.param_top);
    }

    fn innermost(&mut self) -> &mut Scope<'m> {
        self.scopes.last_mut().expect("the function's scope stays open")
    }

    pub fn declare_params(&mut self) -> Result<()> {
        let function = self.function;
        if function.is_entry {
            for param in &function.params {
                let bytes = reserve(&mut self.linker.metadata.param_bytes, param, MAX_KERNEL_PARAM_BYTES)?;
                self.innermost().names.insert(param.name.clone(), Binding::KernelParam(bytes.start));
            }
            return Ok(());
        }
        let mut declare_all = |params: &'m [Variable]| -> Result<Vec<Range<usize>>> {
            let declare = |param: &'m Variable| {
                self.declare(param)?;
                self.call_param(&param.name)
            };
            params.iter().map(declare).collect()
        };
        (self.routine.results, self.routine.arguments) =
            (declare_all(&function.returns)?, declare_all(&function.params)?);
        Ok(())
    }

    /// The bytes of an argument or a result.
    pub fn call_param(&mut self, name: &Name) -> Result<Range<usize>> {
        match self.lookup(name)? {
            Some(Binding::Param(bytes)) => Ok(bytes),
            _ => Err(self.refuse(format_args!("passing {name} other than as a .param variable"))),
        }
    }

    pub fn declare(&mut self, variable: &'m Variable) -> Result<()> {
        self.line = variable.line;
        let binding = match variable.space {
            Space::Reg if variable.run.is_some() => {
                self.innermost().runs.insert(&variable.name, variable);
                return Ok(());
            }
            Space::Reg => self.registers(variable)?,
            Space::Local => {
                Binding::Local(reserve(&mut self.routine.local_bytes, variable, MAX_CELL_BYTES)?.start)
            }
            Space::Param => {
                let bytes = reserve(&mut self.param_top, variable, MAX_CELL_BYTES)?;
                self.routine.param_bytes = self.routine.param_bytes.max(bytes.end);
                Binding::Param(bytes)
            }
            Space::Shared => Binding::Shared(variable),
            Space::Global | Space::Const => Binding::Address(self.linker.place(variable)?),
            Space::Tex => return Err(self.refuse("textures")),
        };
        self.innermost().names.insert(variable.name.clone(), binding);
        Ok(())
    }

    pub fn declare_table(&mut self, name: &Name, labels: &'m [Name]) {
        self.innermost().names.insert(name.clone(), Binding::Table(labels));
    }

    fn registers(&mut self, variable: &Variable) -> Result<Binding<'m>> {
        let ty = variable.element;
        if ty.bits > 64 {
            return Err(self.refuse(".b128 registers"));
        }
        Ok(match variable.lanes {
            1 => Binding::Register(self.new_register(width_of(ty)), ty),
            lanes => Binding::Vector((0..lanes).map(|_| self.new_register(width_of(ty))).collect(), ty),
        })
    }

    pub fn label(&self, name: &Name) -> Result<u32> {
        let found = self.scopes.iter().rev().find_map(|scope| scope.labels.get(name).copied());
        found.ok_or_else(|| invalid(self.line, format_args!("there is no label {name}")))
    }

    /// Special registers have no binding.
    pub fn lookup(&mut self, name: &str) -> Result<Option<Binding<'m>>> {
        if let Some((vector, component)) = name.rsplit_once('.') {
            let index = ["x", "y", "z", "w", "r", "g", "b", "a"].iter().position(|&it| it == component);
            return Ok(match (self.lookup_whole(vector)?, index) {
                (Some(Binding::Vector(parts, ty)), Some(index)) => {
                    parts.get(index % 4).map(|&slot| Binding::Register(slot, ty))
                }
                _ => None,
            });
        }
        self.lookup_whole(name)
    }

    fn lookup_whole(&mut self, name: &str) -> Result<Option<Binding<'m>>> {
        let prefix = name.trim_end_matches(|it: char| it.is_ascii_digit());
        let number = name[prefix.len()..].parse::<u32>().ok();
        for depth in (0..self.scopes.len()).rev() {
            if let Some(binding) = self.scopes[depth].names.get(name) {
                return Ok(Some(binding.clone()));
            }
            if let Some(&run) =
                self.scopes[depth].runs.get(prefix).filter(|run| number.is_some() && number < run.run)
            {
                let binding = self.registers(run)?;
                self.scopes[depth].names.insert(name.into(), binding.clone());
                return Ok(Some(binding));
            }
        }
        let module = self.linker.module;
        if let Some(address) = module.address_of(name) {
            return Ok(Some(Binding::Address(address)));
        }
        match module.variables.get(name).map(|&index| &module.syntax.variables[index]) {
            Some(variable) if variable.space == Space::Shared => Ok(Some(Binding::Shared(variable))),
            Some(_) => Err(self.refuse(format_args!("{name}, a texture or a variable of another module"))),
            None => Ok(None),
        }
    }
}

/// Puts a variable after the others.
fn reserve(end: &mut usize, variable: &Variable, limit: u64) -> Result<Range<usize>> {
    let start = (*end as u64).next_multiple_of(variable.align.into());
    if start + variable.size() > limit {
        let problem = format_args!("{} passes the limit of {limit} bytes for its space", variable.name);
        return Err(invalid(variable.line, problem));
    }
    *end = (start + variable.size()) as usize;
    Ok(start as usize..*end)
}
