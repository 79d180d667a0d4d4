// Kernels with each kind of parameter list. They do nothing, so that only the launch is timed.

#define FOUR(x) const float *x##0, int x##1, float *x##2, float x##3

struct Body {
  const float* position;
  float* velocity;
  float mass;
  int count;
};

extern "C" {
__constant__ float weights[16];

__global__ void none() {}
__global__ void four(FOUR(a)) {}
__global__ void thirtyTwo(FOUR(a), FOUR(b), FOUR(c), FOUR(d), FOUR(e), FOUR(f), FOUR(g), FOUR(h)) {}
__global__ void wide(long long a, unsigned long long b, double c, float4 d) {}
__global__ void body(Body b) {}
}
