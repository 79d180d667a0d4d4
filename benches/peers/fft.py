"""The shifts and spectra of ../fft.js in CuPy, PyTorch and JAX."""

import json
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
        return time(work, finish=lambda: wait(last[0]), **cases["limits"])

    def spectrum(x):
        return library.log1p(library.abs(library.fft.fftshift(library.fft.fft2(x), (-2, -1))))

    for case in cases["shifts"]:
        yield f"shift {case['name']}", run(case, lambda x: library.fft.fftshift(x, tuple(case["axes"])))
    for case in cases["spectra"]:
        yield f"spectrum {case['name']}", run(case, lambda x: spectrum(x))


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
    import numpy

    jax.config.update("jax_enable_x64", True)
    noise = numpy.random.default_rng(0).integers(0, 256, 1_000_003, dtype="uint8")

    # Made on the host, since JAX would compile its generator again for each shape.
    def make(shape, dtype):
        return jax.device_put(numpy.resize(noise.astype(dtype), shape))

    yield from measure(jax.numpy, make, lambda result: result.block_until_ready(), jax.jit)


report("cupy", with_cupy)
report("torch", with_torch)
report("jax", with_jax)
