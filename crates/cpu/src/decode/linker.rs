//! What the routines of one kernel share: uniform rows, shared memory and the list of functions.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use crate::code::{Metadata, RESERVED_SYMBOL, SharedVariable};
use crate::handlers::Formula;
use crate::heap::{Heap, Lease};
use crate::info::MAX_STATIC_SHARED_BYTES;
use crate::module::{self, LoadedModule};
use crate::passes::BlockArea;
use crate::windows::{self, SHARED};
use model::{Address, Result};
use ptx::{Operand, Space, Statement, Variable, invalid};

const RESERVED_BYTES: u32 = 1024;

pub struct Linker<'m> {
    pub module: &'m LoadedModule,
    heap: &'m Arc<Heap>,
    pub metadata: Metadata,
    pub formulas: Vec<Formula>,
    pub memory: Vec<Lease>,
    pub area: BlockArea,
    /// The key is where the declaration is, since two scopes may use one name. Dynamic memory has no declaration.
    shared: HashMap<Option<*const Variable>, Address>,
    /// These are the module's functions, in the order of their routines.
    pub queue: Vec<usize>,
    queued: HashSet<usize>,
    has_indirect_calls: bool,
}

impl<'m> Linker<'m> {
    pub fn new(module: &'m LoadedModule, heap: &'m Arc<Heap>, entry: usize) -> Self {
        Self {
            module,
            heap,
            metadata: Metadata {
                is_straight: true,
                files: module.syntax.files.clone(),
                ..Metadata::default()
            },
            formulas: Vec::new(),
            memory: Vec::new(),
            area: BlockArea::new(),
            shared: HashMap::new(),
            queue: vec![entry],
            queued: HashSet::new(),
            has_indirect_calls: false,
        }
    }

    /// The address of a variable in shared, global or constant memory. A kernel pays only for the shared
    /// variables that it names, and all dynamic ones start at one address.
    pub fn place(&mut self, variable: &Variable) -> Result<Address> {
        if variable.space != Space::Shared {
            let lease = module::allocate(self.heap, variable)?;
            self.module.initialize(variable, &lease)?;
            let start = lease.allocation.start;
            self.memory.push(lease);
            return Ok(start);
        }
        let key = (!variable.is_extern).then_some(std::ptr::from_ref(variable));
        if let Some(&address) = self.shared.get(&key) {
            return Ok(address);
        }
        let (bytes, cell) = (key.map(|_| variable.size()), self.metadata.shared.len());
        let total = u64::from(self.metadata.static_shared_bytes()) + bytes.unwrap_or(0);
        if total > MAX_STATIC_SHARED_BYTES.into() || cell >= SHARED.cells {
            let limits = format!("{MAX_STATIC_SHARED_BYTES} bytes and {} variables", SHARED.cells);
            return Err(invalid(variable.line, format_args!("static shared memory is limited to {limits}")));
        }
        let bytes = bytes.map(|bytes| bytes as u32);
        self.metadata.shared.push(SharedVariable { symbol: variable.name.clone(), bytes });
        Ok(*self.shared.entry(key).or_insert(SHARED.address(cell)))
    }

    /// The shared memory that a GPU sets aside in each block, where tiles of several warps synchronise.
    pub fn place_reserved(&mut self) -> Address {
        let shared = &mut self.metadata.shared;
        let cell =
            shared.iter().position(|variable| variable.symbol == RESERVED_SYMBOL).unwrap_or_else(|| {
                shared.push(SharedVariable { symbol: RESERVED_SYMBOL.into(), bytes: Some(RESERVED_BYTES) });
                shared.len() - 1
            });
        SHARED.address(cell)
    }

    /// Has a function decoded, if it is one that can be called.
    pub fn require(&mut self, index: usize) -> bool {
        let function = &self.module.syntax.functions[index];
        let is_callable = !function.is_entry && function.body.is_some();
        if is_callable && self.queued.insert(index) {
            self.metadata.functions.push((windows::function(index), self.queue.len()));
            self.queue.push(index);
        }
        is_callable
    }

    /// A pointer may come from anywhere in the module, so this takes each function that is named other than
    /// in a call.
    pub fn require_address_taken(&mut self) {
        if std::mem::replace(&mut self.has_indirect_calls, true) {
            return;
        }
        let module = self.module;
        let mut operands: Vec<&Operand> =
            module.syntax.variables.iter().flat_map(|it| &it.initializer).collect();
        for statement in module.syntax.functions.iter().flat_map(|function| &function.body).flatten() {
            match statement {
                Statement::Instruction(it) if !it.opcode.starts_with("call") => operands.extend(&it.operands),
                Statement::Declare(variable) => operands.extend(&variable.initializer),
                _ => {}
            }
        }
        while let Some(operand) = operands.pop() {
            match operand {
                Operand::Name(name) => {
                    if let Some(&index) = module.functions.get(name) {
                        self.require(index);
                    }
                }
                Operand::Vector(items) | Operand::List(items) => operands.extend(items),
                Operand::Apply(parts) => operands.push(&parts[1]),
                _ => {}
            }
        }
    }
}
