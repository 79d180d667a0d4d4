//! Reads textures, and reads and writes surfaces. The first input is the object, and the next three are the
//! coordinates.

use super::filtering::{self, Footprint};
use crate::exec::{Fault, Handler, Lane, Machine, Op, Step};
use crate::instruction::{Boundary, Lookup, Opcode};
use crate::slot::lanes;
use crate::texture_table::{ObjectKind, Texels};
use model::texture::Filter;
use model::{Address, DType};

/// A texel's channels as they are stored, with zeros for those that it lacks.
type Texel = [u32; 4];

/// Finds each running lane's texture, which is nearly always the same, and visits the lane.
#[inline(always)]
unsafe fn for_each_lane(
    vm: &mut Machine,
    op: &Op,
    (rank, wanted): (u8, ObjectKind),
    mut visit: impl FnMut(&mut Machine, usize, &Texels, [u32; 3]) -> Step,
) -> Step {
    let (inputs, mut last) = (op.instruction.inputs(), None);
    for lane in lanes(vm.rows.mask) {
        let object = vm.rows.value(inputs[0], lane);
        let texels = match last {
            Some((known, texels)) if known == object => texels,
            _ => find(vm, object, rank, wanted)
                .map_err(|(code, problem)| Fault::new(code, lane, op.instruction.origin, problem))?,
        };
        last = Some((object, texels));
        let coordinates = [1, 2, 3].map(|index| u32::get(&vm.rows, inputs[index], lane));
        visit(vm, lane, &texels, coordinates)?;
    }
    Ok(())
}

/// A GPU gives zeros for most of these mistakes.
fn find(vm: &Machine, object: u64, rank: u8, wanted: ObjectKind) -> Result<Texels, (&'static str, String)> {
    let found = vm.job.state.textures.find(object);
    let (texels, kind) =
        found.map_err(|what| ("CUDA_ERROR_ILLEGAL_ADDRESS", format!("the object {object:#x} {what}")))?;
    let own_rank = texels.format.rank;
    let problem = match (wanted, kind) {
        (ObjectKind::Surface, ObjectKind::Sampled | ObjectKind::Indexed) => {
            "a surface function was given a texture: pass texture.surface".into()
        }
        (ObjectKind::Sampled | ObjectKind::Indexed, ObjectKind::Surface) => {
            "a texture function was given a surface: pass the texture itself".into()
        }
        _ if (rank == 3) != (own_rank == 3) || (wanted == ObjectKind::Indexed && own_rank != 1) => {
            format!("a {rank}-dimensional access was given a {own_rank}-dimensional texture")
        }
        _ if wanted != kind => {
            "one kernel gives a texture to both tex1Dfetch and another function: a texture with \
             linear filtering or normalized coordinates is for tex1D, and any other for tex1Dfetch"
                .into()
        }
        _ => return Ok(texels),
    };
    Err(("UNDEFINED_BEHAVIOR", problem))
}

impl Texels {
    fn row_start(&self, y: usize, z: usize) -> Address {
        self.start + (z * self.format.size[1] + y) as u64 * self.format.row_bytes() as u64
    }

    /// The border is zeros.
    #[inline(always)]
    fn read(&self, vm: &mut Machine, op: &Op, lane: usize, at: [Option<usize>; 3]) -> Step<Texel> {
        let [Some(x), Some(y), Some(z)] = at else { return Ok([0; 4]) };
        let (mut bytes, texel_bytes, size) = ([0; 16], self.format.texel_bytes(), self.format.dtype.size());
        let address = self.row_start(y, z) + (x * texel_bytes) as u64;
        vm.read_bytes(&op.access, lane, address, &mut bytes[..texel_bytes])?;
        let all = u128::from_le_bytes(bytes);
        Ok([0, 1, 2, 3].map(|channel| {
            let bits = (all >> (8 * size * channel)) as u32;
            match self.format.dtype {
                DType::Int8 => bits as i8 as u32,
                DType::Int16 => bits as i16 as u32,
                _ => bits & u32::MAX >> (32 - 8 * size),
            }
        }))
    }
}

/// The outputs are the four channels.
pub fn sampler() -> Handler {
    handler!(|vm, op| {
        let _ = AVX2;
        sample(vm, op)
    })
}

#[inline(always)]
unsafe fn sample(vm: &mut Machine, op: &Op) -> Step {
    let Opcode::Texture { rank, lookup } = op.instruction.opcode else {
        unreachable!("the handler fits its opcode")
    };
    let wanted = if rank == 1 && lookup == Lookup::Fetch { ObjectKind::Indexed } else { ObjectKind::Sampled };
    for_each_lane(
        vm,
        op,
        (rank, wanted),
        #[inline(always)]
        |vm, lane, texels, coordinates| {
            let (format, point) = (&texels.format, coordinates.map(f32::from_bits));
            let unfiltered = |channel| filtering::unfiltered(format, channel);
            let channels = match lookup {
                Lookup::Fetch => {
                    let at = [0, 1, 2]
                        .map(|axis| Some(coordinates[axis] as usize).filter(|&at| at < format.size[axis]));
                    texels.read(vm, op, lane, at)?.map(unfiltered)
                }
                Lookup::Sample if format.sampling.filter == Filter::Nearest => {
                    texels.read(vm, op, lane, filtering::nearest(format, point))?.map(unfiltered)
                }
                Lookup::Sample => {
                    let (footprint, mut corners) = (Footprint::around(format, point, true), [[0; 4]; 8]);
                    for corner in footprint.corners() {
                        corners[corner] = texels.read(vm, op, lane, footprint.texel(corner))?;
                    }
                    footprint.blend(format, &corners)
                }
                Lookup::Gather { channel } => {
                    let (footprint, mut gathered) = (Footprint::around(format, point, false), [0; 4]);
                    for (value, corner) in gathered.iter_mut().zip([2, 3, 1, 0]) {
                        let texel = texels.read(vm, op, lane, footprint.texel(corner))?;
                        *value = Footprint::pass(format, texel)[usize::from(channel)];
                    }
                    gathered
                }
            };
            for (&output, value) in op.instruction.outputs().iter().zip(channels) {
                value.set(&mut vm.rows, output, lane);
            }
            Ok(())
        },
    )
}

/// The values are the outputs of a load, and the last inputs of a store.
pub unsafe fn surface(vm: &mut Machine, op: &Op) -> Step {
    let Opcode::Surface { rank, bytes: each, boundary } = op.instruction.opcode else {
        unreachable!("the handler fits its opcode")
    };
    let values = if op.access.writes() { &op.instruction.inputs()[4..] } else { op.instruction.outputs() };
    let (each, mut buffer) = (usize::from(each), [0; 16]);
    let bytes = &mut buffer[..each * values.len()];
    for_each_lane(vm, op, (rank, ObjectKind::Surface), |vm, lane, texels, coordinates| {
        let address = locate(texels, coordinates.map(|at| at as i32), bytes.len(), boundary);
        let address = address.map_err(|(code, problem)| {
            let verb = if op.access.writes() { "write" } else { "read" };
            Fault::new(
                code,
                lane,
                op.instruction.origin,
                format!("a surface {verb} of {} bytes {problem}", bytes.len()),
            )
        })?;
        if op.access.writes() {
            for (part, &value) in bytes.chunks_mut(each).zip(values) {
                part.copy_from_slice(&vm.rows.value(value, lane).to_le_bytes()[..each]);
            }
        } else {
            bytes.fill(0);
        }
        if let Some(address) = address {
            // Rows lie end to end here, so an access that is wider than a texel may be less aligned than it is wide.
            let piece = bytes.len().min(1 << address.trailing_zeros().min(4));
            for (address, part) in (address..).step_by(piece).zip(bytes.chunks_mut(piece)) {
                match op.access.writes() {
                    true => vm.write_bytes(&op.access, lane, address, part)?,
                    false => vm.read_bytes(&op.access, lane, address, part)?,
                }
            }
        }
        for (part, &value) in bytes.chunks(each).zip(op.instruction.outputs()) {
            vm.rows.set_value(
                value,
                lane,
                part.iter().rev().fold(0, |all, &byte| all << 8 | u64::from(byte)),
            );
        }
        Ok(())
    })
}

/// Gives no address for an access that is dropped.
fn locate(
    texels: &Texels,
    at: [i32; 3],
    bytes: usize,
    boundary: Boundary,
) -> Result<Option<Address>, (&'static str, String)> {
    let (format, step) = (&texels.format, bytes as i32);
    let place = || format!("at {:?}, where x counts bytes,", &at[..format.rank]);
    if at[0] % step != 0 {
        return Err(("CUDA_ERROR_MISALIGNED_ADDRESS", format!("{} is not aligned to its size", place())));
    }
    let extent = [format.row_bytes(), format.size[1], format.size[2]].map(|length| length as i32);
    let last = [(extent[0] / step - 1) * step, extent[1] - 1, extent[2] - 1];
    let clamped = [0, 1, 2].map(|axis| at[axis].min(last[axis]).max(0));
    match boundary {
        _ if last[0] >= 0 && (clamped == at || boundary == Boundary::Clamp) => {
            let [x, y, z] = clamped.map(|at| at as usize);
            Ok(Some(texels.row_start(y, z) + x as u64))
        }
        Boundary::Trap => Err((
            "CUDA_ERROR_ILLEGAL_ADDRESS",
            format!("{} is outside its size of {:?}", place(), &extent[..format.rank]),
        )),
        _ => Ok(None),
    }
}
