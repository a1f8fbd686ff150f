// `zero` is an argument so that the compiler cannot drop the chain.
extern "C" __global__ void copy(uint4* out, const uint4* x, unsigned zero) {
    const unsigned index = blockIdx.x * blockDim.x + threadIdx.x;
    uint4 pack = x[index];
    unsigned chain = pack.x;
#pragma unroll
    for (int step = 0; step < STEPS; ++step) chain = chain * chain + pack.y;
    pack.x ^= chain & zero;
    out[index] = pack;
}
