//! Puts basic blocks in the order of flow, which a compiler's text need not follow.
//!
//! Lanes at the lowest block run first. With each block after all that lead to it, and each loop in one
//! piece, lanes that parted meet again at the first place where they can.

use crate::code::{BasicBlock, Exit};

/// Bounds the search through empty blocks, which may form a cycle.
const MAX_SKIPS: usize = 8;

/// Also drops what cannot be reached.
pub fn by_flow(mut blocks: Vec<BasicBlock>) -> Vec<BasicBlock> {
    skip_empty(&mut blocks);
    return_early(&mut blocks);
    let successors: Vec<Vec<usize>> =
        blocks.iter_mut().map(|block| block.successors_mut().map(|next| *next as usize).collect()).collect();
    let order = gather_loops(&reverse_postorder(&successors), &successors);
    let mut places = vec![0; blocks.len()];
    order.iter().zip(0..).for_each(|(&block, place)| places[block] = place);
    let moved = |&block: &usize| {
        let mut block = std::mem::take(&mut blocks[block]);
        block.successors_mut().for_each(|next| *next = places[*next as usize]);
        block
    };
    order.iter().map(moved).collect()
}

/// Calls and waits keep the block after them, so that only a jump or a branch closes a loop.
fn skip_empty(blocks: &mut [BasicBlock]) {
    let skip =
        |block: &BasicBlock| (block.ops.is_empty() && matches!(block.exit, Exit::Next)).then_some(block.next);
    let skips: Vec<_> = blocks.iter().map(skip).collect();
    for block in blocks.iter_mut().filter(|block| matches!(block.exit, Exit::Next | Exit::Branch { .. })) {
        for next in block.successors_mut() {
            *next = (0..MAX_SKIPS).fold(*next, |next, _| skips[next as usize].unwrap_or(next));
        }
    }
}

/// A jump to a bare `ret` becomes one.
fn return_early(blocks: &mut [BasicBlock]) {
    for index in 0..blocks.len() {
        let next = &blocks[blocks[index].next as usize];
        if matches!((&blocks[index].exit, &next.exit), (Exit::Next, Exit::Return)) && next.ops.is_empty() {
            blocks[index].exit = Exit::Return;
        }
    }
}

fn reverse_postorder(successors: &[Vec<usize>]) -> Vec<usize> {
    let (mut order, mut is_seen) = (Vec::new(), vec![false; successors.len()]);
    let mut path = vec![(0, successors[0].iter())];
    is_seen[0] = true;
    while let Some((block, rest)) = path.last_mut() {
        match rest.next() {
            Some(&next) if !std::mem::replace(&mut is_seen[next], true) => {
                path.push((next, successors[next].iter()))
            }
            Some(_) => {}
            None => {
                order.push(*block);
                path.pop();
            }
        }
    }
    order.reverse();
    order
}

/// Moves the body of each loop up behind its head. Blocks go by their ranks in `order` here.
fn gather_loops(order: &[usize], successors: &[Vec<usize>]) -> Vec<usize> {
    let mut ranks = vec![0; successors.len()];
    order.iter().enumerate().for_each(|(rank, &block)| ranks[block] = rank);
    let mut predecessors = vec![Vec::new(); order.len()];
    for (rank, &block) in order.iter().enumerate() {
        successors[block].iter().for_each(|&next| predecessors[ranks[next]].push(rank));
    }
    // Inner loops come first, and each then stands for its whole body.
    let mut outermost: Vec<usize> = (0..order.len()).collect();
    let mut bodies = vec![Vec::new(); order.len()];
    for head in (0..order.len()).rev() {
        let mut pending = predecessors[head].clone();
        while let Some(mut block) = pending.pop() {
            while outermost[block] != block {
                outermost[block] = outermost[outermost[block]];
                block = outermost[block];
            }
            if block > head {
                outermost[block] = head;
                bodies[head].push(block);
                pending.extend(&predecessors[block]);
            }
        }
    }
    let mut pending: Vec<usize> = (0..order.len()).rev().filter(|&block| outermost[block] == block).collect();
    let mut gathered = Vec::new();
    while let Some(block) = pending.pop() {
        gathered.push(order[block]);
        bodies[block].sort_unstable();
        pending.extend(bodies[block].iter().rev());
    }
    gathered
}
