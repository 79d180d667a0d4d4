"""The shifts and spectra of ../fft.js in CuPy, PyTorch and JAX."""

import json
import math
import os
import sys

from harness import report, time

# JAX would otherwise take most of the card for itself.
os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"

cases = json.load(sys.stdin)


def measure(library, make, wait, prepare=lambda function: function):
    """`library` has NumPy's names, which take the axes as the second argument of a shift."""

    def run(case, function):
        array, function, last = make(case["shape"], case["dtype"]), prepare(function), [None]

        def work():
            last[0] = function(array)

        work()
        runs, warm_up, milliseconds = (case["limits"][name] for name in ("runs", "warmUp", "milliseconds"))
        return time(work, cases["calls"], lambda: wait(last[0]), None, warm_up, runs, milliseconds)

    def spectrum(x):
        return library.log1p(library.abs(library.fft.fftshift(library.fft.fft2(x), (-2, -1))))

    for case in cases["shifts"]:
        yield f"shift {case['name']}", run(case, lambda x: library.fft.fftshift(x, tuple(case["axes"])))
    for case in cases["spectra"]:
        yield f"spectrum {case['name']}", run(case, spectrum)


def with_cupy():
    import cupy

    def make(shape, dtype):
        return (cupy.random.random(shape, dtype="float32") * 255).astype(dtype)

    yield from measure(cupy, make, lambda _: cupy.cuda.Device().synchronize())
    cupy.get_default_memory_pool().free_all_blocks()


def with_torch():
    import torch

    def make(shape, dtype):
        return (torch.rand(shape, device="cuda") * 255).to(getattr(torch, dtype))

    yield from measure(torch, make, lambda _: torch.cuda.synchronize())
    torch.cuda.empty_cache()


def with_jax():
    import jax

    jax.config.update("jax_enable_x64", True)

    # JAX's own generator takes much longer to compile, which it would for each shape.
    def make(shape, dtype):
        def noise():
            i = jax.numpy.arange(math.prod(shape), dtype="uint32")
            return ((i * i * 40503 + i * 1103515245) >> 24).reshape(shape).astype(dtype)

        return jax.jit(noise)()

    yield from measure(jax.numpy, make, lambda result: result.block_until_ready(), jax.jit)


report("cupy", with_cupy)
report("torch", with_torch)
report("jax", with_jax)
