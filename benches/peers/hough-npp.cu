// NPP's Canny and Hough lines, for ../hough-images.js. Its results are not OpenCV's.
// Six arguments a case: operation, file, width, height, and two thresholds or a threshold and a step in
// degrees.

#include <npp.h>

#include <fstream>

#include "harness.cuh"

constexpr int MAX_LINES = 4096;

static NppStreamContext createContext() {
  cudaDeviceProp device;
  CHECK(cudaGetDeviceProperties(&device, 0));
  NppStreamContext context{};
  context.hStream = stream;
  context.nStreamFlags = cudaStreamNonBlocking;
  context.nMultiProcessorCount = device.multiProcessorCount;
  context.nMaxThreadsPerMultiProcessor = device.maxThreadsPerMultiProcessor;
  context.nMaxThreadsPerBlock = device.maxThreadsPerBlock;
  context.nSharedMemPerBlock = device.sharedMemPerBlock;
  context.nCudaDevAttrComputeCapabilityMajor = device.major;
  context.nCudaDevAttrComputeCapabilityMinor = device.minor;
  return context;
}

template <class T>
static T* allocate(size_t count) {
  T* memory;
  CHECK(cudaMalloc(&memory, std::max<size_t>(count, 1) * sizeof(T)));
  return memory;
}

static double timeCanny(const Npp8u* image, NppiSize size, Npp16s low, Npp16s high,
                        NppStreamContext context) {
  int bytes;
  CHECK(nppiFilterCannyBorderGetBufferSize(size, &bytes));
  Npp8u *scratch = allocate<Npp8u>(bytes), *edges = allocate<Npp8u>(size.width * size.height);
  return medianTime(1, [&] {
    CHECK(nppiFilterCannyBorder_8u_C1R_Ctx(image, size.width, size, {0, 0}, edges, size.width, size,
                                           NPP_FILTER_SOBEL, NPP_MASK_SIZE_3_X_3, low, high, nppiNormL1,
                                           NPP_BORDER_REPLICATE, scratch, context));
    waitForStream();
  });
}

static double timeLines(const Npp8u* edges, NppiSize size, int threshold, float theta,
                        NppStreamContext context) {
  const NppPointPolar steps{1, theta};
  int bytes;
  CHECK(nppiFilterHoughLineGetBufferSize(size, steps, MAX_LINES, &bytes));
  Npp8u* scratch = allocate<Npp8u>(bytes);
  // The count and the lines come back in one copy.
  NppPointPolar *found = allocate<NppPointPolar>(1 + MAX_LINES), *host;
  CHECK(cudaMallocHost(&host, (1 + MAX_LINES) * sizeof *host));
  return medianTime(1, [&] {
    CHECK(nppiFilterHoughLine_8u32f_C1R_Ctx(edges, size.width, size, steps, threshold, found + 1, MAX_LINES,
                                            reinterpret_cast<int*>(found), scratch, context));
    CHECK(cudaMemcpyAsync(host, found, (1 + MAX_LINES) * sizeof *host, cudaMemcpyDeviceToHost, stream));
    waitForStream();
  });
}

int main(int argc, char** argv) {
  CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  const NppStreamContext context = createContext();
  for (int index = 0; 6 * index + 6 < argc; index++) {
    char** const given = argv + 1 + 6 * index;
    const std::string operation = given[0];
    const NppiSize size{atoi(given[2]), atoi(given[3])};
    const double first = atof(given[4]), second = atof(given[5]);
    // It takes whole degrees, and at threshold 0 there are more lines than it is asked for.
    if (operation != "canny" && (operation != "lines" || first == 0 || second < 1)) continue;

    std::vector<char> pixels(size.width * size.height);
    std::ifstream(given[1], std::ios::binary).read(pixels.data(), pixels.size());
    Npp8u* image = allocate<Npp8u>(pixels.size());
    CHECK(cudaMemcpy(image, pixels.data(), pixels.size(), cudaMemcpyHostToDevice));
    report(std::to_string(index), operation == "canny" ? timeCanny(image, size, first, second, context)
                                                       : timeLines(image, size, first, second, context));
  }
}
