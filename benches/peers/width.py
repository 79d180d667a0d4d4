"""CuPy on the rows of ../width.js that it has a call for, under the same names."""

import itertools
import json
import os
import shutil
import sys
from pathlib import Path
from time import perf_counter

from harness import report, time

SOURCE = Path(__file__).with_name("width.cuh").read_text()
PLAN = json.load(sys.stdin)


def quick(work, **options):
    return time(work, milliseconds=PLAN["milliseconds"], **options)


def queueing(work):
    return quick(work, calls=200, reset=wait)


def cold_start():
    global cupy, numpy, module, wait
    os.environ["CUPY_CACHE_IN_MEMORY"] = "1"
    start = perf_counter()
    import cupy
    import numpy

    module = cupy.RawModule(code=SOURCE)
    module.get_function("none")((1,), (1,), ())
    cupy.zeros(1, "float32").get()
    yield "cold start: load, compile, launch, read", (perf_counter() - start) * 1e6
    cupy.cuda.Stream(non_blocking=True).use()
    wait = cupy.cuda.Device().synchronize
    fresh = (f"{SOURCE}\n__device__ int fresh{i};" for i in itertools.count())
    yield "compile, not cached", quick(lambda: cupy.RawModule(code=next(fresh)).get_function("none"))


def four_values():
    return cupy.zeros(4, "float32"), numpy.int32(1), cupy.zeros(4, "float32"), numpy.float32(2)


def launches():
    def launching(name, args, **options):
        kernel = module.get_function(name)
        return queueing(lambda: kernel((1,), (32,), args, **options))

    four = four_values()
    yield "launch: no arguments", launching("none", ())
    yield "launch: 4 values", launching("four", four)
    yield "launch: 32 values", launching("thirtyTwo", sum((four_values() for _ in range(8)), ()))
    yield "launch: shared memory", launching("four", four, shared_mem=1024)

    kernel = module.get_function("four")
    lanes = itertools.cycle([(cupy.cuda.Stream(non_blocking=True), four_values()) for _ in range(4)])

    def on_next_stream():
        stream, args = next(lanes)
        kernel((1,), (32,), args, stream=stream)

    yield "launch: 4 streams, unrelated arrays", queueing(on_next_stream)
    yield "getFunction", quick(lambda: module.get_function("four"), calls=50)
    yield "getGlobal", quick(lambda: module.get_global("weights"), calls=50)


def parameters_by_value():
    body = numpy.zeros(1, [("position", "u8"), ("velocity", "u8"), ("mass", "f4"), ("count", "i4")])
    kernel = module.get_function("body")
    yield "launch: struct as bytes", queueing(lambda: kernel((1,), (32,), (body,)))


def arrays():
    for label, size in PLAN["sizes"].items():
        calls = max(1, min(100, 2**26 // size))
        first, second = cupy.zeros(size, "uint8"), cupy.zeros(size, "uint8")
        host = numpy.ones(size, "uint8")
        yield f"alloc and free: {label}", quick(lambda: cupy.empty(size, "uint8"), calls=200)
        yield f"zeros and free: {label}", quick(lambda: cupy.zeros(size, "uint8"), calls=calls, finish=wait)
        yield f"toDevice and free: {label}", quick(lambda: cupy.asarray(host), calls=calls, finish=wait)
        yield f"copyFrom: {label}", quick(lambda: cupy.copyto(first, second), calls=calls, finish=wait)
        to, source = first[1:], second[:-1]
        yield f"copyFrom, unaligned: {label}", quick(lambda: cupy.copyto(to, source), calls=calls, finish=wait)
        yield f"fill and read: {label}", quick(lambda: (first.fill(1), first.get(out=host)))
        yield f"fill and write: {label}", quick(lambda: (first.fill(1), first.set(host)), finish=wait)

    array = cupy.zeros((64, 64), "float32")
    yield "subarray", quick(lambda: array[1:9], calls=200)
    yield "reshape", quick(lambda: array.reshape((32, 128)), calls=200)
    yield "view", quick(lambda: array.view("uint8"), calls=200)
    yield "overlaps", quick(lambda: cupy.may_share_memory(array, array), calls=200)

    live = [cupy.empty(1 + i * 7919 % 65536, "uint8") for i in range(PLAN["live"])]
    turns = itertools.count()

    def replace():
        turn = next(turns)
        live[turn * 31 % len(live)] = cupy.empty(1 + turn * 7919 % 65536, "uint8")

    yield "alloc and free among many live arrays", quick(replace, calls=200)


def fills():
    for dtype, length in PLAN["fills"].items():
        large = cupy.empty(length, dtype)
        tiny = large[:3]
        yield f"fill {dtype}: tiny", queueing(lambda: tiny.fill(3))
        yield f"fill {dtype}: large", quick(lambda: large.fill(3), calls=5, finish=wait)


def ordering():
    stream = cupy.cuda.get_current_stream()
    other, start, end = cupy.cuda.Stream(non_blocking=True), cupy.cuda.Event(), cupy.cuda.Event()
    yield "createStream and free", quick(lambda: cupy.cuda.Stream(non_blocking=True), calls=20)
    yield "createEvent and free", quick(cupy.cuda.Event, calls=200)
    yield "record", queueing(start.record)
    yield "record and waitFor", queueing(lambda: (end.record(), other.wait_event(end)))
    yield "record and wait", quick(lambda: (end.record(), end.synchronize()), calls=50)
    yield "elapsedSince", quick(lambda: cupy.cuda.get_elapsed_time(start, end), calls=200)
    yield "synchronizeSync, idle", quick(stream.synchronize, calls=200)
    yield "memoryInfo", quick(cupy.cuda.runtime.memGetInfo, calls=20)
    runtime, stacks = cupy.cuda.runtime, itertools.cycle([1280, 1024])
    limits = runtime.cudaLimitStackSize, runtime.cudaLimitMallocHeapSize, runtime.cudaLimitPrintfFifoSize
    yield "limits", quick(lambda: [runtime.deviceGetLimit(limit) for limit in limits], calls=200)
    yield "setLimits", quick(lambda: runtime.deviceSetLimit(limits[0], next(stacks)))

    kernel, four = module.get_function("four"), four_values()

    def capture(count):
        stream.begin_capture()
        for _ in range(count):
            kernel((1,), (32,), four)
        return stream.end_capture()

    for count in PLAN["graphs"]:
        yield f"capture and free: a graph of {count}", quick(lambda: capture(count))
        graph = capture(count)
        yield f"replay and wait: a graph of {count}", quick(lambda: graph.launch(stream), finish=stream.synchronize)


def with_nvcc():
    if shutil.which("nvcc"):
        # CuPy keeps nvcc's output on disk, so the source must be new.
        source, start = f"{SOURCE}\n__device__ int fresh{os.urandom(8).hex()};", perf_counter()
        cupy.RawModule(code=source, backend="nvcc").get_function("none")
        yield "compile with nvcc, not cached", (perf_counter() - start) * 1e6


groups = [cold_start, launches, arrays, fills, ordering, parameters_by_value, with_nvcc]
report("cupy", lambda: itertools.chain.from_iterable(group() for group in groups))
