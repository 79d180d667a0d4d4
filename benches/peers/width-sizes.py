"""The calls of ../width-sizes.js in the peers that have them, under the same names.

Each group yields a name and its work for one size. Results on the GPU are made contiguous, as ours are.
"""

import json
import math
import os
import sys

from harness import report, time

SIZES = json.load(sys.stdin)


def measure(groups, wait=None, calls=lambda size: size["calls"]):
    for group in groups:
        for size in SIZES:
            limits = dict(warm_up=size["warmUp"], milliseconds=size["milliseconds"])
            for name, work in group(size):
                yield f"{name}: {size['label']}", time(work, calls(size), wait, **limits)


def arrays(library, array, contiguous, permute):
    patch, canvas, stack = contiguous(array[1:-1, 1:-1]), library.zeros_like(array), array.reshape(-1, 8, 4)
    box = (slice(1, -1), slice(1, -1))
    yield "slice", lambda: contiguous(array[box])
    yield "copyFrom at", lambda: canvas.__setitem__(box, patch)
    yield "transpose", lambda: contiguous(array.T)
    yield "transpose of three axes", lambda: contiguous(permute(stack, (2, 0, 1)))
    for name in ("sum", "min", "max", "argmin", "argmax"):
        reduce = getattr(library, f"a{name}" if name in ("min", "max") else name)
        yield f"{name}, axis all", lambda: reduce(array)
        for axis in (0, 1):
            yield f"{name}, axis {axis}", lambda: reduce(array, axis)


def transforms(fft, array, contiguous):
    complex_array, half = array + 0j, contiguous(fft.rfft2(array))
    volume = complex_array.reshape(-1, 8, array.shape[1])
    padded, cropped = (tuple(int(scale * length) for length in array.shape) for scale in (1.25, 0.5))
    yield "fft along axis 0", lambda: contiguous(fft.fft(complex_array, None, 0))
    yield "ifft of three axes", lambda: contiguous(fft.ifftn(volume))
    yield "rfft, padded", lambda: contiguous(fft.rfft2(array, padded))
    yield "irfft, cropped", lambda: contiguous(fft.irfft2(half, cropped))


def with_torch():
    import torch

    def calls(size):
        array = torch.rand(size["shape"], device="cuda") * 255
        yield from arrays(torch, array, torch.Tensor.contiguous, torch.permute)
        yield from transforms(torch.fft, array, torch.Tensor.contiguous)
        for name in ("bfloat16", "float8_e4m3", "float8_e5m2"):
            dtype = getattr(torch, name.replace("e4m3", "e4m3fn"))
            narrow = array.to(dtype)
            yield f"astype to {name}", lambda: array.to(dtype)
            yield f"astype from {name}", lambda: narrow.to(torch.float32)
            yield f"fill {name}", lambda: narrow.fill_(3)

    yield from measure([calls], torch.cuda.synchronize)
    torch.cuda.empty_cache()


def with_cupy():
    import cupy
    from cupy.cuda import nccl, runtime, texture

    stream = cupy.cuda.Stream(non_blocking=True)
    stream.use()
    noise = {size["label"]: cupy.random.random(size["shape"], dtype="float32") for size in SIZES}

    def calls(size):
        array = noise[size["label"]]
        yield from arrays(cupy, array, cupy.ascontiguousarray, cupy.transpose)
        yield from transforms(cupy.fft, array, cupy.ascontiguousarray)

    def textures(size):
        array, (height, width) = noise[size["label"]], size["shape"]
        floats = texture.ChannelFormatDescriptor(32, 0, 0, 0, runtime.cudaChannelFormatKindFloat)
        colours = texture.ChannelFormatDescriptor(8, 8, 8, 8, runtime.cudaChannelFormatKindUnsigned)
        forms = {
            "float32": (array, floats, (width, height)),
            "RGBA": (array.view("uint8"), colours, (width, height)),
            "three axes": (array.reshape(8, -1, width), floats, (width, height // 8, 8)),
        }
        for form, (source, texel, extent) in forms.items():

            def create():
                texels = texture.CUDAarray(texel, *extent)
                texels.copy_from(source, stream)
                resource = texture.ResourceDescriptor(runtime.cudaResourceTypeArray, cuArr=texels)
                return texels, texture.TextureObject(resource, texture.TextureDescriptor())

            kept, _ = create()
            yield f"createTexture and free, {form}", create
            yield f"copy to a texture, {form}", lambda: kept.copy_from(source, stream)
            yield f"copy from a texture, {form}", lambda: kept.copy_to(source, stream)

    def interop(size):
        array = noise[size["label"]]
        out, length, on = cupy.zeros_like(array), array.size, stream.ptr
        source, target, float32 = array.data.ptr, out.data.ptr, nccl.NCCL_FLOAT32

        def wrap():
            memory = cupy.cuda.UnownedMemory(source, array.nbytes, None)
            return cupy.ndarray(array.shape, "float32", cupy.cuda.MemoryPointer(memory, 0))

        def all_reduce(into):
            communicator.allReduce(source, into.data.ptr, length, float32, nccl.NCCL_SUM, on)

        def exchange():
            nccl.groupStart()
            communicator.send(source, length, float32, 0, on)
            communicator.recv(target, length, float32, 0, on)
            nccl.groupEnd()

        yield "wrap and free", wrap
        yield "a copy in external", lambda: runtime.memcpyAsync(target, source, array.nbytes, runtime.memcpyDefault, on)
        yield "allReduce", lambda: all_reduce(out)
        yield "allGather", lambda: communicator.allGather(source, target, length, float32, on)
        yield "reduceScatter", lambda: communicator.reduceScatter(source, target, length, float32, nccl.NCCL_SUM, on)
        yield "allReduce into a new array", lambda: all_reduce(cupy.empty_like(array))
        yield "broadcast", lambda: communicator.broadcast(source, source, length, float32, 0, on)
        yield "send and receive in a group", exchange

    yield from measure([calls, textures], stream.synchronize)
    os.environ["NCCL_SOCKET_IFNAME"] = "lo"
    communicator = nccl.NcclCommunicator(1, nccl.get_unique_id(), 0)
    yield from measure([interop], stream.synchronize)


def with_numpy():
    import numpy

    def calls(size):
        # NumPy takes tuples, which are cheaper to read and to make than objects with named fields.
        particle = numpy.dtype([("x", "f4"), ("y", "f4"), ("z", "f4"), ("mass", "f4"), ("id", "i4")])
        rows = [(i, 0.5, 2, 1.5, i) for i in range(size["count"])]
        packed = numpy.array(rows, particle)
        yield "pack", lambda: numpy.array(rows, particle)
        yield "unpack", packed.tolist
        yield "fftfreq", lambda: numpy.fft.fftfreq(size["count"], 0.1)
        yield "rfftfreq", lambda: numpy.fft.rfftfreq(size["count"], 0.1)

    yield from measure([calls], calls=lambda size: 200 if size["count"] < 10 else 1)


def with_opencv():
    import cv2
    import numpy

    def calls(size):
        grey, edges = (numpy.fromfile(size[name], "uint8").reshape(size["shape"]) for name in ("grey", "edges"))
        deep, floats, frame = grey.astype("uint16"), grey.astype("float32"), cv2.merge([grey] * 4)[:, :-8]
        threshold, degree = size["threshold"], math.pi / 180
        yield "grey of uint16, with a range", lambda: cv2.convertScaleAbs(deep, None, 255 / 190, -2550 / 190)
        yield "grey of float32, with 'auto'", lambda: cv2.normalize(floats, None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)
        yield "grey of BGRA, with a stride", lambda: cv2.cvtColor(frame, cv2.COLOR_BGRA2GRAY)
        # OpenCV takes seconds over the largest picture.
        if size["label"] == "ten times":
            return
        yield "distinct lines", lambda: cv2.HoughLines(edges, 1, degree, threshold)
        yield "segments", lambda: cv2.HoughLinesP(edges, 1, degree, threshold, None, threshold, 5)
        yield "fitted circles", lambda: cv2.HoughCircles(grey, cv2.HOUGH_GRADIENT_ALT, 1.5, 10, None, 60, 0.9, 5, 200)

    yield from measure([calls], calls=lambda size: 1)


report("numpy", with_numpy)
report("cv2", with_opencv)
report("cupy", with_cupy)
report("torch", with_torch)
