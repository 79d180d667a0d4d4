//! What the lanes of a warp work out together. The first input is the row that they exchange, and the
//! last is the mask of members.

use crate::exec::{Handler, Lane, Machine, Op, Step};
use crate::instruction::{Opcode, Reduction, Shuffle};
use crate::slot::{LANES, lanes};

/// Outputs: the value, and whether its lane was in range. Inputs: the value, the lane or the distance, and
/// the segment's mask and bound.
pub fn shuffle(mode: Shuffle) -> Handler {
    match mode {
        Shuffle::Up => {
            handler!(|vm, op| permute::<AVX2>(vm, op, |lane, b, _, bound| (lane - b, lane - b >= bound)))
        }
        Shuffle::Down => {
            handler!(|vm, op| permute::<AVX2>(vm, op, |lane, b, _, bound| (lane + b, lane + b <= bound)))
        }
        Shuffle::Butterfly => {
            handler!(|vm, op| permute::<AVX2>(vm, op, |lane, b, _, bound| (lane ^ b, lane ^ b <= bound)))
        }
        Shuffle::Index => handler!(|vm, op| permute::<AVX2>(vm, op, |lane, b, segment, bound| {
            let source = lane & segment | b & !segment;
            (source, source <= bound)
        })),
    }
}

#[inline(always)]
unsafe fn permute<const AVX2: bool>(
    vm: &mut Machine,
    op: &Op,
    choose: impl Fn(i32, i32, i32, i32) -> (i32, bool),
) -> Step {
    let [output, in_range, values, b, c, _] = op.args;
    let (mut sources, mut valid) = ([0; LANES], [0; LANES]);
    for lane in 0..LANES {
        let (own, b, c) = (lane as i32, i32::get(&vm.rows, b, lane), i32::get(&vm.rows, c, lane));
        let segment = c >> 8 & 31;
        let (source, is_valid) = choose(own, b & 31, segment, own & segment | c & 31 & !segment);
        (sources[lane], valid[lane]) = (if is_valid { source } else { own }, is_valid.stored());
    }
    let values = vm.rows.row::<u32>(values);
    let mut results = [0; LANES];
    for lane in 0..LANES {
        // PTX leaves open what a lane that takes no part gives. A GPU gives 0, and NVIDIA's samples rely on it.
        let source = sources[lane] as usize % LANES;
        results[lane] = values[source] & (vm.peers >> source & 1).wrapping_neg();
    }
    u32::put::<AVX2>(&mut vm.rows, output, &results);
    bool::put::<AVX2>(&mut vm.rows, in_range, &valid);
    Ok(())
}

/// Outputs: the members whose predicate holds, and all members that took part.
pub fn ballot() -> Handler {
    handler!(|vm, op| {
        let [ayes, voters, predicate, members, ..] = op.args;
        let (peers, votes) = (vm.peers, vm.rows.bits(predicate));
        let members = *vm.rows.row::<u32>(members);
        for (output, lanes) in [(ayes, peers & votes), (voters, peers)] {
            let mut masks = members;
            masks.iter_mut().for_each(|mask| *mask &= lanes);
            u32::put::<AVX2>(&mut vm.rows, output, &masks);
        }
        Ok(())
    })
}

/// `redux`. Lanes with different masks reduce apart.
pub unsafe fn reduce(vm: &mut Machine, op: &Op) -> Step {
    let Opcode::Reduce(reduction) = op.instruction.opcode else {
        unreachable!("the handler fits its opcode")
    };
    let combine = |a: u32, b: u32| match reduction {
        Reduction::Add => a.wrapping_add(b),
        Reduction::Min { is_signed: true } => (a as i32).min(b as i32) as u32,
        Reduction::Max { is_signed: true } => (a as i32).max(b as i32) as u32,
        Reduction::Min { .. } => a.min(b),
        Reduction::Max { .. } => a.max(b),
        Reduction::And => a & b,
        Reduction::Or => a | b,
        Reduction::Xor => a ^ b,
    };
    let [output, values, members, ..] = op.args;
    let (values, members) = (*vm.rows.row::<u32>(values), *vm.rows.row::<u32>(members));
    let mut left = vm.rows.mask;
    while let Some(first) = lanes(left).next() {
        let group = members[first] & vm.peers | 1 << first;
        let total = lanes(group).map(|lane| values[lane]).reduce(combine).unwrap_or_default();
        lanes(group & left).for_each(|lane| total.set(&mut vm.rows, output, lane));
        left &= !group;
    }
    Ok(())
}

/// Outputs: the members with the same value as this lane, and all members that took part.
pub unsafe fn match_values(vm: &mut Machine, op: &Op) -> Step {
    let [matches, voters, values, members, ..] = op.args;
    let values: [u64; LANES] = std::array::from_fn(|lane| vm.rows.value(values, lane));
    let mut left = vm.rows.mask;
    while let Some(first) = lanes(left).next() {
        let same = (0..LANES).fold(0, |same, lane| same | u32::from(values[lane] == values[first]) << lane);
        for lane in lanes(same & left) {
            let members = u32::get(&vm.rows, members, lane) & vm.peers;
            (members & same).set(&mut vm.rows, matches, lane);
            members.set(&mut vm.rows, voters, lane);
        }
        left &= !same;
    }
    Ok(())
}
