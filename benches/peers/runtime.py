"""CuPy, cuda.core and PyTorch on the work of ../runtime.js. Arguments: copy sizes in bytes."""

import os
import sys
from pathlib import Path
from time import perf_counter

from harness import report, time

SOURCE = Path(__file__).with_name("saxpy.cuh").read_text()
SIZES = [int(size) for size in sys.argv[1:]]


def random_bytes(size):
    import numpy

    return numpy.resize(numpy.random.default_rng(1).integers(0, 256, 65537, dtype=numpy.uint8), size)


def time_copies(size, upload, download, download_new, wait):
    yield f"upload {size}", time(upload, finish=wait, milliseconds=80)
    yield f"download {size}", time(download, milliseconds=80)
    yield f"download new {size}", time(download_new, milliseconds=80)


def measure_cupy():
    os.environ["CUPY_CACHE_IN_MEMORY"] = "1"
    start = perf_counter()
    import cupy
    import numpy

    yield "load", (perf_counter() - start) * 1e6

    stream = cupy.cuda.Stream(non_blocking=True)
    stream.use()
    wait = stream.synchronize
    kernel = cupy.RawKernel(SOURCE, "saxpy")
    args = (numpy.int32(256), numpy.float32(2), cupy.zeros(256, "float32"), cupy.zeros(256, "float32"))

    def launch():
        kernel((1,), (256,), args)

    def launch_and_wait():
        kernel((1,), (256,), args)
        wait()

    yield "launch", time(launch, calls=500, reset=wait)
    yield "launch and wait", time(launch_and_wait, calls=100)
    yield "allocate", time(lambda: cupy.empty(1 << 20, cupy.uint8), calls=500)

    for size in SIZES:
        host, array = random_bytes(size), cupy.empty(size, cupy.uint8)
        yield from time_copies(size, lambda: array.set(host), lambda: array.get(out=host), array.get, wait)

    stream.begin_capture()
    for _ in range(1000):
        launch()
    graph = stream.end_capture()
    yield "graph", time(lambda: graph.launch(stream), finish=wait) / 1000


def measure_cuda_core():
    import cupy
    import numpy
    from cuda.core import Device, LaunchConfig, Program, ProgramOptions, launch

    device = Device()
    device.set_current()
    stream = device.create_stream()
    options = ProgramOptions(arch="sm_{}{}".format(*device.compute_capability))
    module = Program(SOURCE, code_type="c++", options=options).compile("cubin")
    kernel = module.get_kernel("saxpy")
    config = LaunchConfig(grid=1, block=256)
    arrays = [cupy.zeros(256, "float32") for _ in range(2)]
    n, a, x, y = numpy.int32(256), numpy.float32(2), arrays[0].data.ptr, arrays[1].data.ptr
    device.sync()

    def launch_and_wait():
        launch(stream, config, kernel, n, a, x, y)
        stream.sync()

    yield "launch", time(lambda: launch(stream, config, kernel, n, a, x, y), calls=500, reset=stream.sync)
    yield "launch and wait", time(launch_and_wait, calls=100)


def measure_torch():
    import torch

    wait = torch.cuda.current_stream().synchronize
    for size in SIZES:
        host = torch.from_numpy(random_bytes(size))
        array = host.cuda()
        yield from time_copies(size, lambda: array.copy_(host), lambda: host.copy_(array), array.cpu, wait)
    yield "allocate", time(lambda: torch.empty(1 << 20, dtype=torch.uint8, device=array.device), calls=500)


report("cupy", measure_cupy)
report("cuda.core", measure_cuda_core)
report("torch", measure_torch)
