// The one-block MFMA instructions, with the lane layout that AMD's Matrix Instruction Calculator gives.
// For an N×N×K instruction whose lanes each hold P values of an input:
//   A[i][k] is value k % P of lane N·(k / P) + i, and B[k][j] is value k % P of lane N·(k / P) + j.
//   Register r of a lane holds D[i][j], with j = lane % N and
//     i = 4·(lane / 16) + r                   for N = 16,
//     i = 8·(r / 4) + 4·(lane / 32) + r % 4   for N = 32.
#pragma once

namespace standin {
typedef _Float16 Half4 __attribute__((vector_size(8)));
typedef short Bfloat4 __attribute__((vector_size(8)));
typedef float Float4 __attribute__((vector_size(16)));
typedef float Float16 __attribute__((vector_size(64)));

template <int P>
struct Inputs {
    float a[P], b[P];
};

inline Inputs<1> widen(float a, float b) { return {{a}, {b}}; }

inline Inputs<4> widen(Half4 a, Half4 b) {
    Inputs<4> wide;
    for (int p = 0; p < 4; ++p) wide.a[p] = a[p], wide.b[p] = b[p];
    return wide;
}

inline Inputs<4> widen(Bfloat4 a, Bfloat4 b) {
    Inputs<4> wide;
    for (int p = 0; p < 4; ++p) {
        wide.a[p] = __uint_as_float(unsigned(a[p]) << 16);
        wide.b[p] = __uint_as_float(unsigned(b[p]) << 16);
    }
    return wide;
}

template <int N, int K, int P, class Sums>
__attribute__((noinline)) Sums mfma(Inputs<P> mine, Sums sums, int modifiers) {
    const Wave& wave = exchange(mine);
    if (modifiers || wave.present != ~0ull) __builtin_trap();  // no broadcasts, and the whole wave
    int lane = self()->lane, j = lane % N;
    for (int r = 0; r < N * N / 64; ++r) {
        int i = N == 16 ? 4 * (lane / 16) + r : 8 * (r / 4) + 4 * (lane / 32) + r % 4;
        float sum = sums[r];
#pragma GCC unroll 16
        for (int k = 0; k < K; ++k)
            sum += from<Inputs<P>>(wave, N * (k / P) + i).a[k % P] * from<Inputs<P>>(wave, N * (k / P) + j).b[k % P];
        sums[r] = sum;
    }
    return sums;
}
}  // namespace standin

#define STANDIN_MFMA(name, N, K, Input, Sums)                                                               \
    inline standin::Sums __builtin_amdgcn_mfma_f32_##name(Input a, Input b, standin::Sums c, int cbsz, int abid, \
                                                          int blgp) {                                       \
        return standin::mfma<N, K>(standin::widen(a, b), c, cbsz | abid | blgp);                            \
    }
STANDIN_MFMA(16x16x16f16, 16, 16, standin::Half4, Float4)
STANDIN_MFMA(32x32x8f16, 32, 8, standin::Half4, Float16)
STANDIN_MFMA(16x16x16bf16_1k, 16, 16, standin::Bfloat4, Float4)
STANDIN_MFMA(32x32x8bf16_1k, 32, 8, standin::Bfloat4, Float16)
STANDIN_MFMA(16x16x4f32, 16, 4, float, Float4)
STANDIN_MFMA(32x32x2f32, 32, 2, float, Float16)
