// Timing and reporting for the CUDA peers. Times are in microseconds.
#pragma once

#include <cuda.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

#define CHECK(call)                                     \
  if (int code = (call)) {                              \
    fprintf(stderr, "%s gave error %d\n", #call, code); \
    exit(1);                                            \
  }

static CUstream stream;

static void waitForStream() { CHECK(cuStreamSynchronize(stream)); }

static double microseconds() {
  auto now = std::chrono::steady_clock::now().time_since_epoch();
  return std::chrono::duration<double, std::micro>(now).count();
}

// The median time of one call, over batches of `calls` with an untimed wait after each.
template <class Work>
static double medianTime(int calls, Work work) {
  std::vector<double> samples;
  double deadline = microseconds() + 1e5;
  for (int run = -5; run < 200 && (run < 3 || microseconds() < deadline); run++) {
    double start = microseconds();
    for (int i = 0; i < calls; i++) work();
    if (run >= 0) samples.push_back(microseconds() - start);
    waitForStream();
  }
  std::sort(samples.begin(), samples.end());
  return samples[samples.size() / 2] / calls;
}

static void report(const std::string& name, double time) { printf("{\"%s\": %f}\n", name.c_str(), time); }
