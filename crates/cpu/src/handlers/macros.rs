//! Macros that make handlers from plain expressions, so that an instruction's meaning is written once.

/// Whether to pick the handlers that were compiled for AVX2.
#[cfg(target_arch = "x86_64")]
pub fn has_avx2() -> bool {
    is_x86_feature_detected!("avx2")
        && is_x86_feature_detected!("fma")
        && is_x86_feature_detected!("bmi1")
        && is_x86_feature_detected!("bmi2")
        && is_x86_feature_detected!("popcnt")
}

/// Compiles a call twice, with the constant `AVX2` true and false, and picks the one that this processor
/// runs. Whatever it calls must be `#[inline(always)]` to gain from that.
macro_rules! handler {
    (|$vm:ident, $op:ident| $body:expr) => {{
        use $crate::exec::{Handler, Machine, Op, Step};
        #[allow(unsafe_op_in_unsafe_fn)]
        unsafe fn portable($vm: &mut Machine, $op: &Op) -> Step {
            const AVX2: bool = false;
            $body
        }
        #[cfg(target_arch = "x86_64")]
        #[target_feature(enable = "avx2,fma,bmi1,bmi2,popcnt")]
        #[allow(unsafe_op_in_unsafe_fn)]
        unsafe fn fast($vm: &mut Machine, $op: &Op) -> Step {
            const AVX2: bool = true;
            $body
        }
        #[cfg(target_arch = "x86_64")]
        let run: Handler = if $crate::handlers::macros::has_avx2() { fast } else { portable };
        #[cfg(not(target_arch = "x86_64"))]
        let run: Handler = portable;
        run
    }};
}

/// A `Formula` that works out all 32 lanes with vector instructions. Inactive lanes hold any bits, so
/// the expression must not panic on any.
macro_rules! lanewise {
    (|$($input:ident: $type:ty),+| -> $output:ty $body:block) => {{
        use $crate::slot::LANES;
        use $crate::handlers::Formula;
        use $crate::exec::Lane;
        #[inline(always)]
        fn compute($($input: $type),+) -> $output $body
        let handler = || handler!(|vm, op| {
            let [output, $($input,)+ ..] = op.args;
            let mut results = [Default::default(); LANES];
            for (lane, result) in results.iter_mut().enumerate() {
                *result = compute($(<$type>::get(&vm.rows, $input, lane)),+).stored();
            }
            <$output>::put::<AVX2>(&mut vm.rows, output, &results);
            Ok(())
        });
        Formula { handler, inputs: &[$(<$type>::WIDTH),+], output: <$output>::WIDTH }
    }};
}

/// A `Formula` that works out the active lanes one by one: for what is rare, or gains nothing from vectors.
macro_rules! each_lane {
    (|$($input:ident: $type:ty),+| -> $output:ty $body:block) => {{
        use $crate::handlers::Formula;
        use $crate::exec::{Lane, Machine, Op, Step};
        use $crate::slot::lanes;
        fn compute($($input: $type),+) -> $output $body
        #[allow(unsafe_op_in_unsafe_fn)]
        unsafe fn run(vm: &mut Machine, op: &Op) -> Step {
            let [output, $($input,)+ ..] = op.args;
            for lane in lanes(vm.rows.mask) {
                compute($(<$type>::get(&vm.rows, $input, lane)),+).set(&mut vm.rows, output, lane);
            }
            Ok(())
        }
        Formula { handler: || run, inputs: &[$(<$type>::WIDTH),+], output: <$output>::WIDTH }
    }};
}

/// A `Formula` on whole predicates, each a `u32` with a bit for each lane.
macro_rules! on_predicates {
    (|$($input:ident),+| $body:expr) => {{
        use $crate::handlers::Formula;
        use $crate::slot::Width;
        use $crate::exec::{Machine, Op, Step};
        #[allow(unsafe_op_in_unsafe_fn)]
        unsafe fn run(vm: &mut Machine, op: &Op) -> Step {
            let [output, $($input,)+ ..] = op.args;
            $(let $input = vm.rows.bits($input);)+
            vm.rows.put_bits(output, $body);
            Ok(())
        }
        const INPUTS: usize = [$(stringify!($input)),+].len();
        Formula { handler: || run, inputs: &[Width::Bit; INPUTS], output: Width::Bit }
    }};
}

/// Compiles an expression with `T` as each of the types, and picks one by its place in the list.
macro_rules! for_type {
    ($index:expr, [$($type:ty),+], $body:expr) => {
        [$({
            type T = $type;
            $body
        }),+][usize::from($index)]
    };
}
