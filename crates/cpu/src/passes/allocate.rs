//! Gives registers their rows. Those that are never live together share one, so that a warp's registers stay
//! in the cache however many the compiler declared.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};

use super::block_area::{BlockArea, MAX_AREA_BYTES};
use crate::code::{BasicBlock, Exit, Routine};
use crate::slot::{Area, Slot};

/// Where a register is named, counting instructions and exits in order.
#[derive(Clone, Copy)]
struct Life {
    register: Slot,
    first: usize,
    last: usize,
    /// The basic block that writes it before reading it, as long as no other names it. Lanes cannot wait
    /// while such a value is live, so all warps can use one row for it.
    home: Option<usize>,
}

/// Tells whether the routine has loops.
pub fn run(area: &mut BlockArea, routine: &mut Routine, registers: usize) -> bool {
    let (mut lives, loops) = find_lives(&mut routine.blocks, registers);
    routine.saved_bytes = saved_across_call(&routine.blocks, &lives);
    // A value may flow round a loop, so one that is live in a loop keeps its row through all of it.
    let loop_around = |place: usize| {
        loops
            .get(loops.partition_point(|&(_, end)| end < place))
            .filter(|&&(start, _)| start <= place)
            .copied()
    };
    for life in lives.iter_mut().filter(|life| life.home.is_none()) {
        life.first = loop_around(life.first).map_or(life.first, |(start, _)| start);
        life.last = loop_around(life.last).map_or(life.last, |(_, end)| end);
    }
    lives.sort_by_key(|life| life.first);

    routine.frame_bytes = Slot::FIXED_FRAME_BYTES;
    let mut rows = vec![Slot::EXCHANGE; registers];
    // Lanes wait in rows while others run, so a row is shared only by registers of one width.
    let mut pools = HashMap::<_, BinaryHeap<Reverse<(usize, usize)>>>::new();
    for Life { register, first, last, home } in lives {
        let (number, width) =
            (register.number().expect("only virtual registers have lives"), register.width());
        let pool = pools.entry((home.is_some(), width)).or_default();
        rows[number] = match pool.peek() {
            Some(&Reverse((end, owner))) if end < first => {
                pool.pop();
                rows[owner]
            }
            _ if home.is_some() => area.new_row(width),
            _ => {
                let offset = routine.frame_bytes;
                routine.frame_bytes = (offset + width.row_bytes()).min(2 * MAX_AREA_BYTES);
                Slot::new(Area::Frame, width, offset)
            }
        };
        pool.push(Reverse((last, number)));
    }
    for block in &mut routine.blocks {
        block.visit(&mut |slot, _| *slot = slot.number().map_or(*slot, |number| rows[number]));
    }
    !loops.is_empty()
}

/// What a GPU would keep on its stack during the routine's first call.
fn saved_across_call(blocks: &[BasicBlock], lives: &[Life]) -> usize {
    let Some(caller) = blocks.iter().position(|block| matches!(block.exit, Exit::Call(_))) else { return 0 };
    let call = blocks[..=caller].iter().map(|block| block.ops.len() + 1).sum::<usize>() - 1;
    let saved = lives.iter().filter(|life| life.first < call && call < life.last);
    saved.map(|life| life.register.width().row_bytes() as usize / 128 * 4).sum()
}

/// Also gives the spans of the outermost loops, in order.
fn find_lives(blocks: &mut [BasicBlock], registers: usize) -> (Vec<Life>, Vec<(usize, usize)>) {
    let mut lives: Vec<Option<Life>> = vec![None; registers];
    let (mut starts, mut loops, mut place) = (Vec::new(), Vec::<(usize, usize)>::new(), 0);
    let mut note = |register: Slot, is_written: bool, place: usize, block: Option<usize>| {
        let Some(number) = register.number() else { return };
        let home = block.filter(|_| is_written);
        let life = lives[number].get_or_insert(Life { register, first: place, last: place, home });
        (life.last, life.home) = (place, life.home.filter(|_| life.home == block));
    };
    for (index, block) in blocks.iter_mut().enumerate() {
        starts.push(place);
        for op in &mut block.ops {
            op.visit(&mut |slot, is_written| note(*slot, is_written, place, Some(index)));
            place += 1;
        }
        let home = (!matches!(block.exit, Exit::Collective { .. })).then_some(index);
        block.exit.visit(&mut |slot, is_written| note(*slot, is_written, place, home));
        for next in block.successors_mut() {
            if let Some(&(mut start)) = starts.get(*next as usize) {
                while let Some((earlier, _)) = loops.pop_if(|(_, end)| *end >= start) {
                    start = start.min(earlier);
                }
                loops.push((start, place));
            }
        }
        place += 1;
    }
    (lives.into_iter().flatten().collect(), loops)
}
