// The driver's launch with no checks, as an addon, so that it takes turns with the package on one thread.

#include "harness.cuh"
#include "saxpy.cuh"

// The little of Node-API that this needs, since Node's headers may not be installed.
extern "C" {
int napi_create_function(void* env, const char* name, size_t length, void* (*callback)(void*, void*),
                         void* data, void** result);
int napi_create_double(void* env, double value, void** result);
}

static CUfunction function;
static CUdeviceptr x, y;

// Gives the time of one launch in a batch.
static void* timeBatch(void* env, void*) {
  int n = 256, calls = 500;
  float a = 2;
  void* args[] = {&n, &a, &x, &y};
  double start = microseconds();
  for (int i = 0; i < calls; i++) CHECK(cuLaunchKernel(function, 1, 1, 1, 256, 1, 1, 0, stream, args, 0));
  double time = (microseconds() - start) / calls;
  waitForStream();
  void* result;
  CHECK(napi_create_double(env, time, &result));
  return result;
}

extern "C" void* napi_register_module_v1(void* env, void* exports) {
  CHECK(cudaSetDevice(0));
  CHECK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
  CHECK(cudaGetFuncBySymbol(&function, (const void*)saxpy));
  for (CUdeviceptr* array : {&x, &y}) {
    CHECK(cuMemAlloc(array, 256 * sizeof(float)));
    CHECK(cuMemsetD32Async(*array, 0, 256, stream));
  }
  CHECK(napi_create_function(env, "", 0, timeBatch, nullptr, &exports));
  return exports;
}
