// A driver that needs no GPU, for tests of which calls the addon makes. It runs no kernels, and has no memory pools.

#define _GNU_SOURCE
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { NOT_READY = 600, NOT_SUPPORTED = 801, ALLOCATION_BYTES = 64 << 20, ENDLESS_GRID = 1000, RELEASING_GRID };

#define SUCCEEDS(name) \
  int name() { return 0; }
#define GIVES(name, type, value) \
  int name(type* result) { return *result = value, 0; }
#define MAKES(name) GIVES(name, void*, malloc(1))

SUCCEEDS(cuInit) SUCCEEDS(cuCtxSetCurrent) SUCCEEDS(cuEventRecord) SUCCEEDS(cuEventQuery)
SUCCEEDS(cuStreamSynchronize) SUCCEEDS(cuGraphExecKernelNodeSetParams_v2)
MAKES(cuDevicePrimaryCtxRetain) MAKES(cuEventCreate) MAKES(cuModuleLoadDataEx)
MAKES(cuModuleGetFunction) MAKES(cuGraphCreate) MAKES(cuGraphAddKernelNode_v2)
GIVES(cuDriverGetVersion, int, 13000) GIVES(cuDeviceGetCount, int, 1) GIVES(cuDeviceGet, int, 0)
GIVES(cuDeviceGetName, char, 0) GIVES(cuDeviceTotalMem_v2, size_t, 8ul << 30) GIVES(cuMemGetInfo_v2, size_t, 8ul << 30)
// So every kernel has local memory, which the driver sets up at its first launch.
GIVES(cuFuncGetAttribute, int, 64)

int cuDeviceGetAttribute(int* value, int attribute) {
  enum { MAJOR = 75, MINOR = 76 };
  return *value = attribute == MAJOR ? 8 : attribute == MINOR ? 0 : 1024, 0;
}

int cuGetErrorName(int code, const char** name) {
  return *name = code == NOT_SUPPORTED ? "CUDA_ERROR_NOT_SUPPORTED" : "CUDA_ERROR_INVALID_VALUE", 0;
}

// Each allocation has a range of addresses to itself, with no memory behind it.
static size_t allocations;
GIVES(cuMemAlloc_v2, size_t, ++allocations * ALLOCATION_BYTES)

int cuMemGetAddressRange_v2(size_t* start, size_t* bytes, size_t address) {
  return *start = address - address % ALLOCATION_BYTES, *bytes = ALLOCATION_BYTES, 0;
}

// The caller's zeros stand for GPU 0 and for no pool.
SUCCEEDS(cuPointerGetAttribute)

static void* captured;
int cuStreamBeginCapture_v2(void* stream) { return captured = stream, 0; }
int cuStreamEndCapture(void* stream, void** graph) { return captured = 0, *graph = malloc(1), 0; }
int cuStreamIsCapturing(void* stream, int* status) { return *status = stream == captured, 0; }

static const char* caller() { return syscall(SYS_gettid) == getpid() ? "main thread" : "other thread"; }

// A launch of one size keeps its stream busy, until there is a launch of the next size on any stream.
static void* _Atomic busy;
int cuStreamQuery(void* stream) { return stream == busy ? NOT_READY : 0; }
int cuLaunchKernel(void* function, int gx, int gy, int gz, int bx, int by, int bz, int shared, void* stream) {
  if (gx == ENDLESS_GRID) busy = stream;
  if (gx == RELEASING_GRID) busy = 0;
  return dprintf(1, "%s\n", captured ? "captured" : caller()), 0;
}

int cuGraphLaunch() { return dprintf(1, "graph on %s\n", caller()), 0; }

// Streams and graphs share a pool. The real driver grows it in steps, and waits for running kernels when it does.
static _Atomic int placesTaken, places;
static int takePlace(void** handle) {
  if (++placesTaken > places) {
    places++;
    if (busy) dprintf(1, "waits on %s\n", caller());
  }
  return *handle = malloc(1), 0;
}
int cuStreamCreate(void** stream) { return takePlace(stream); }
int cuGraphInstantiateWithFlags(void** graph) { return takePlace(graph); }
int cuStreamDestroy_v2() { return placesTaken--, 0; }
int cuGraphExecDestroy() { return placesTaken--, 0; }
