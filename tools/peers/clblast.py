"""Times a layer in CLBlast, through its C interface."""

import ctypes
import math
from collections.abc import Callable, Iterator
from ctypes import byref, c_float, c_size_t, c_uint64, c_void_p

import numpy as np
from layers import Layer

OPENCL = ctypes.CDLL("libOpenCL.so.1")
CLBLAST = ctypes.CDLL("libclblast.so.1")

# From CL/cl.h and clblast_c.h.
DEVICE_TYPE_ALL, DEVICE_NAME, PROFILING_COMMAND_END = 0xFFFFFFFF, 0x102B, 0x1283
QUEUE_PROFILING_ENABLE, MEM_COPY_HOST_PTR = 2, 32
ROW_MAJOR, NO_TRANSPOSE, CROSS_CORRELATION = 101, 111, 151


def call(library: ctypes.CDLL, name: str, *arguments: object) -> None:
    """A plain integer is passed as a size_t."""
    status = getattr(library, name)(*(c_size_t(a) if isinstance(a, int) else a for a in arguments))
    if status != 0:
        raise RuntimeError(f"{name} failed with status {status}")


def create(name: str, *arguments: object) -> c_void_p:
    function = getattr(OPENCL, name)
    function.restype = c_void_p
    status = ctypes.c_int()
    handle = function(*arguments, byref(status))
    if status.value != 0:
        raise RuntimeError(f"{name} failed with status {status.value}")
    return c_void_p(handle)


def listed(name: str, *arguments: object) -> Iterator[c_void_p]:
    handles, count = (c_void_p * 16)(), ctypes.c_uint()
    getattr(OPENCL, name)(*arguments, len(handles), handles, byref(count))
    return map(c_void_p, handles[: count.value])


def find_device(hardware: str) -> c_void_p:
    for platform in listed("clGetPlatformIDs"):
        for device in listed("clGetDeviceIDs", platform, c_uint64(DEVICE_TYPE_ALL)):
            name = ctypes.create_string_buffer(256)
            call(OPENCL, "clGetDeviceInfo", device, DEVICE_NAME, len(name), name, None)
            if name.value.decode().split() == hardware.split():
                return device
    raise RuntimeError(f"libOpenCL.so.1 does not reach {hardware}: set OCL_ICD_VENDORS")


def takes(layer: Layer) -> bool:
    """Its convolution has no groups and no third axis."""
    return layer.attribute("group", 1) == 1 and len(layer.shapes[0]) < 5


class Peer:
    def __init__(self, hardware: str, runs: int) -> None:
        device = find_device(hardware)
        self.context = create("clCreateContext", None, 1, byref(device), None, None)
        profiling = c_uint64(QUEUE_PROFILING_ENABLE)
        self.queue = create("clCreateCommandQueue", self.context, device, profiling)
        self.runs = runs

    def seconds(self, layer: Layer) -> float:
        """The mean of runs back to back between two markers: one call may be several kernels."""
        run = self.convolution(layer) if layer.op == "Conv" else self.product(layer)
        run()
        call(OPENCL, "clFinish", self.queue)
        run()
        start = self.marker()
        for _ in range(self.runs):
            run()
        end = self.marker()
        call(OPENCL, "clFinish", self.queue)
        return (self.time_of(end) - self.time_of(start)) / self.runs

    def convolution(self, layer: Layer) -> Callable[[], None]:
        (batch, channels, *plane), (outputs, _, *kernel) = layer.shapes
        pad, stride = layer.attribute("pads", 0), layer.attribute("strides", 1)
        result = [(n + 2 * pad - k) // stride + 1 for n, k in zip(plane, kernel, strict=True)]
        x, w, y = map(self.buffer, [*layer.shapes, [batch, outputs, *result]])
        pads = [pad, pad]
        if len(plane) == 1:
            plane, kernel, pads = [1, *plane], [1, *kernel], [0, pad]
        sizes = [channels, *plane, *kernel, *pads, stride, stride, 1, 1, outputs, batch]
        arguments = [CROSS_CORRELATION, *sizes, x, 0, w, 0, y, 0, byref(self.queue), None]
        return lambda: call(CLBLAST, "CLBlastSconvgemm", *arguments)

    def product(self, layer: Layer) -> Callable[[], None]:
        (*outer, k), (_, n) = layer.shapes
        m = math.prod(outer)
        a, b, c = map(self.buffer, [*layer.shapes, [m, n]])
        sizes, queue = [ROW_MAJOR, NO_TRANSPOSE, NO_TRANSPOSE, m, n, k], byref(self.queue)
        room = c_size_t()
        call(CLBLAST, "CLBlastSGemmTempBufferSize", *sizes, 0, k, 0, n, 0, n, queue, byref(room))
        scratch = self.buffer([room.value // 4 + 1])
        arguments = [*sizes, c_float(1), a, 0, k, b, 0, n, c_float(0), c, 0, n, queue, None]
        return lambda: call(CLBLAST, "CLBlastSgemmWithTempBuffer", *arguments, scratch)

    def buffer(self, shape: list[int]) -> c_void_p:
        data = np.random.default_rng(0).random(shape, np.float32) * 2 - 1
        flags, pointer = c_uint64(MEM_COPY_HOST_PTR), c_void_p(data.ctypes.data)
        return create("clCreateBuffer", self.context, flags, c_size_t(data.nbytes), pointer)

    def marker(self) -> c_void_p:
        event = c_void_p()
        call(OPENCL, "clEnqueueMarkerWithWaitList", self.queue, 0, None, byref(event))
        return event

    @staticmethod
    def time_of(event: c_void_p) -> float:
        time = c_uint64()
        call(OPENCL, "clGetEventProfilingInfo", event, PROFILING_COMMAND_END, 8, byref(time), None)
        return 1e-9 * time.value
