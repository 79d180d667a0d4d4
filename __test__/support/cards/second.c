// Presents the real card as two. The second has the card's primary context, and the first has a context of
// its own, so the driver refuses a stream, a kernel or an event of one that is used with the other.

#include <stdlib.h>
#include <string.h>

enum { REAL_DEVICE = 0, INVALID_DEVICE = 101, POINTER_CONTEXT = 1, POINTER_DEVICE = 9 };

// This is CUmemPoolProps.
struct PoolProperties {
  int allocationType, handleTypes, locationType, device;
  char rest[72];
};

static void* firstContext;

int cuDeviceGetCount(int* count) {
  int status = REAL(cuDeviceGetCount)(count);
  if (*count > 0) *count = 2;
  return status;
}

int cuDeviceGet(int* device, int index) {
  *device = index;
  return index == 0 || index == 1 ? 0 : INVALID_DEVICE;
}

int cuDeviceGetAttribute(int* value, int attribute, int device) {
  return REAL(cuDeviceGetAttribute)(value, attribute, REAL_DEVICE);
}

int cuDeviceTotalMem_v2(size_t* bytes, int device) { return REAL(cuDeviceTotalMem_v2)(bytes, REAL_DEVICE); }

int cuDeviceGetName(char* name, int room, int device) {
  if (device == 1) return REAL(cuDeviceGetName)(name, room, REAL_DEVICE);
  strncpy(name, "NVIDIA stand-in", room);
  return 0;
}

int cuDevicePrimaryCtxRetain(void** context, int device) {
  if (device == 1) return REAL(cuDevicePrimaryCtxRetain)(context, REAL_DEVICE);
  int status = 0;
  if (!firstContext) {
    status = REAL(cuCtxCreate_v2)(&firstContext, 0, REAL_DEVICE);
    if (status == 0) REAL(cuCtxPopCurrent_v2)(context);
  }
  *context = firstContext;
  return status;
}

int cuMemPoolCreate(void** pool, const struct PoolProperties* given) {
  void* current;
  REAL(cuCtxGetCurrent)(&current);
  // An error would pass unseen, as a card that has no pools.
  if (given->device != (current == firstContext ? 0 : 1)) abort();
  struct PoolProperties properties = *given;
  properties.device = REAL_DEVICE;
  return REAL(cuMemPoolCreate)(pool, &properties);
}

int cuPointerGetAttribute(void* value, int attribute, unsigned long long address) {
  int status = REAL(cuPointerGetAttribute)(value, attribute, address);
  if (status != 0 || attribute != POINTER_DEVICE) return status;
  // Memory from a pool has no context, and counts as the second card's.
  void* context = NULL;
  REAL(cuPointerGetAttribute)(&context, POINTER_CONTEXT, address);
  *(int*)value = context && context == firstContext ? 0 : 1;
  return 0;
}
