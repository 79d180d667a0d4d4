//! Walks one function, and hands each instruction to its family.

use std::collections::HashMap;

use super::decoder::Decoder;
use super::types::{PRED, is_float};
use crate::code::{Exit, Routine};
use model::Result;
use ptx::{Name, Statement, Type, invalid};

/// This bounds the time and memory that decoding takes.
const MAX_REGISTERS: u32 = 1 << 20;
/// No instruction has so many. The rest stays in one piece, which no step takes.
const MAX_OPCODE_PARTS: usize = 16;

impl<'m> Decoder<'_, 'm> {
    /// Also gives the number of virtual registers.
    pub fn routine(mut self) -> Result<(Routine, usize)> {
        let body = self.function.body.as_deref().unwrap_or_default();
        let mut scopes = self.find_labels(body)?.into_iter();
        self.open_scope(scopes.next().unwrap_or_default());
        self.declare_params()?;
        for statement in body {
            match statement {
                Statement::Open => self.open_scope(scopes.next().unwrap_or_default()),
                Statement::Close => self.close_scope(),
                Statement::Declare(variable) => self.declare(variable)?,
                Statement::Label(name) => self.continue_at(self.label(name)?),
                Statement::BranchTargets(name, labels) => self.declare_table(name, labels),
                &Statement::Source { at, inlined_at } => self.linker.metadata.origins.move_to(at, inlined_at),
                Statement::Instruction(instruction) => self.instruction(instruction)?,
            }
        }
        self.end_block(Exit::Return);
        Ok((self.routine, self.registers as usize))
    }

    /// Gives each label its basic block, for each scope in the order of opening, since a branch may come first.
    fn find_labels(&mut self, body: &'m [Statement]) -> Result<Vec<HashMap<&'m Name, u32>>> {
        let (mut scopes, mut open) = (vec![HashMap::new()], vec![0]);
        for statement in body {
            match statement {
                Statement::Open => {
                    open.push(scopes.len());
                    scopes.push(HashMap::new());
                }
                Statement::Close => drop(open.pop()),
                Statement::Label(name)
                    if scopes[open[open.len() - 1]].insert(name, self.new_block()).is_some() =>
                {
                    return Err(invalid(self.line, format_args!("the label {name} is defined twice")));
                }
                _ => {}
            }
        }
        Ok(scopes)
    }

    fn instruction(&mut self, instruction: &'m ptx::Instruction) -> Result<()> {
        (self.line, self.opcode, self.operands) =
            (instruction.line, &instruction.opcode, &instruction.operands);
        self.origin = self.linker.metadata.origins.add(self.line);
        self.modifiers = self.opcode.splitn(MAX_OPCODE_PARTS, '.').collect();
        let name = self.modifiers.remove(0);
        let guard = instruction.guard.as_ref();
        let guard = guard.map(|(name, wanted)| Ok((self.read_name(name, PRED)?, *wanted))).transpose()?;
        match guard {
            _ if name == "bra" => self.branch(guard)?,
            None => self.dispatch(name)?,
            Some((predicate, wanted)) => {
                let after = self.new_block();
                self.branch_if(predicate, !wanted, after);
                self.dispatch(name)?;
                self.continue_at(after);
            }
        }
        if self.registers > MAX_REGISTERS {
            return Err(self.invalid("makes the function too long"));
        }
        if self.modifiers.is_empty() { Ok(()) } else { Err(self.unsupported()) }
    }

    fn dispatch(&mut self, name: &str) -> Result<()> {
        let is_float = self.modifiers.iter().filter_map(|it| Type::from_name(it)).any(is_float);
        self.skip_cache_policy()?;
        match name {
            "add" | "sub" | "mul" | "mad" | "div" | "abs" | "neg" | "min" | "max" if is_float => {
                self.float(name)
            }
            "fma" | "rcp" | "sqrt" | "rsqrt" | "sin" | "cos" | "lg2" | "ex2" | "tanh" | "copysign" => {
                self.float(name)
            }
            "add" | "addc" | "sub" | "subc" | "mul" | "mad" | "madc" | "mul24" | "mad24" => self.sum(name),
            "div" | "rem" | "abs" | "neg" | "min" | "max" | "sad" => self.integer(name),
            "vabsdiff2" | "vabsdiff4" => self.differences(if name == "vabsdiff2" { 2 } else { 4 }),
            "dp2a" | "dp4a" => self.dot_product(name == "dp2a"),
            "and" | "or" | "xor" | "not" | "cnot" | "lop3" => self.logic(name),
            "shl" | "shr" => self.shift(name == "shl"),
            "popc" | "clz" | "brev" | "bfind" => self.count_bits(name),
            "bfe" | "bfi" => self.bit_field(name == "bfi"),
            "shf" | "prmt" | "fns" | "bmsk" | "szext" => self.rearrange(name),
            "setp" | "set" => self.compare(name == "set"),
            "selp" | "slct" => self.select(name == "slct"),
            "testp" => self.classify(),
            "mov" => self.mov(),
            "cvt" => self.convert(),
            "cvta" => self.convert_address(),
            "isspacep" => self.test_space(),
            "ld" | "ldu" => self.load(),
            "st" => self.store(),
            "atom" | "red" => self.atomic(name == "atom"),
            "membar" | "fence" => self.fence(),
            "prefetch" | "prefetchu" => self.prefetch(),
            "bar" | "barrier" => self.barrier(),
            "shfl" | "vote" | "match" => self.collective(name),
            "redux" => self.reduce_lanes(),
            "cp" => self.copy_async(),
            "mbarrier" => self.mbarrier(),
            "createpolicy" => self.create_policy(),
            "applypriority" | "discard" => self.advise_cache(),
            "mma" => self.mma(),
            "wmma" => self.wmma(),
            "ldmatrix" | "stmatrix" => self.shared_matrices(name == "stmatrix"),
            "movmatrix" => self.transpose_matrix(),
            "tex" | "tld4" => self.sample(name == "tld4"),
            "suld" | "sust" => self.surface(name == "sust"),
            "griddepcontrol" => self.grid_dependency(),
            "activemask" => self.active_mask(),
            "brx" => self.branch_table(),
            "call" => self.call(),
            "ret" | "exit" | "trap" | "brkpt" | "nanosleep" => self.stop(name),
            _ => Err(self.unsupported()),
        }
    }
}
