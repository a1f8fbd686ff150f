// Stands in front of every source that gpubench compiles, so that one file serves HIP and CUDA.
#if defined(__HIPCC_RTC__) || defined(__HIP_DEVICE_COMPILE__)
#define GPUBENCH_HIP 1
#else
#define GPUBENCH_CUDA 1
#endif

namespace gpubench {

// Two-byte storage types. They convert to and from float, where the arithmetic is done.
struct f16 {
  unsigned short bits;
  f16() = default;
#ifdef GPUBENCH_HIP
  __device__ f16(float value) : bits(__builtin_bit_cast(unsigned short, static_cast<_Float16>(value))) {}
  __device__ operator float() const { return __builtin_bit_cast(_Float16, bits); }
#else
  __device__ f16(float value) { asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value)); }
  __device__ operator float() const {
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
    return value;
  }
#endif
};

struct bf16 {
  unsigned short bits;
  bf16() = default;
  __device__ bf16(float value) {
#if defined(GPUBENCH_CUDA) && __CUDA_ARCH__ >= 800
    asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(bits) : "f"(value));
#else
    const unsigned word = __float_as_uint(value);
    bits = value != value ? 0x7fc0 : (word + 0x7fff + (word >> 16 & 1)) >> 16;  // to nearest, ties to even
#endif
  }
  __device__ operator float() const { return __uint_as_float(static_cast<unsigned>(bits) << 16); }
};

}  // namespace gpubench
