// The part of HIP's kernel language that g++ lacks. Every kernel is compiled after this file.
#pragma once
#include "kernel_abi.h"

#define __HIP__ 1
#define __HIPCC__ 1
#define __HIPCC_RTC__ 1
#define __HIP_DEVICE_COMPILE__ 1
#define __HIP_PLATFORM_AMD__ 1
#define __AMDGCN__ 1
#define __AMDGPU__ 1

// compile.cpp acts on these three markers.
#define __global__ STANDIN_GLOBAL
#define __shared__ STANDIN_SHARED
#define __launch_bounds__(...) STANDIN_BOUNDS(__VA_ARGS__)
#define __device__
#define __host__
#define __constant__
#define __forceinline__ inline
#define __noinline__
#define __align__(bytes) __attribute__((aligned(bytes)))

// ROCm 7's hiprtc has no int32_t and its like at global scope, so neither has this.
typedef __SIZE_TYPE__ size_t;

extern "C" {
standin::Services standin_services;
}

// Instructions that change no value assemble to nothing.
asm(".macro s_icache_inv\n.endm\n.macro s_nop n:vararg\n.endm\n.macro s_waitcnt n:vararg\n.endm");

namespace standin {
// Constant for one fibre, which is all that the compiler can see.
__attribute__((const, noinline)) static const Thread* self() { return standin_services.self(); }

template <class Array>
Array& dynamic_shared() { return *reinterpret_cast<Array*>(self()->dynamic_shared); }

template <class... Rest>
constexpr int first(int value, Rest...) { return value; }

template <size_t...>
struct Places {};

template <auto kernel>
struct Entry;

template <class... Arguments, void (*kernel)(Arguments...)>
struct Entry<kernel> {
    static constexpr int sizes[] = {sizeof(Arguments)..., 0};

    template <size_t... places>
    static void call(void** values, Places<places...>) { kernel(*static_cast<Arguments*>(values[places])...); }

    static void run(void** values) { call(values, Places<__integer_pack(sizeof...(Arguments))...>{}); }

    static constexpr Kernel describe(int max_threads) { return {run, max_threads, sizeof...(Arguments), sizes}; }
};

template <class T>
const Wave& exchange(const T& value) {
    static_assert(sizeof value <= sizeof(Slot));
    return *standin_services.exchange(&value, sizeof value);
}

template <class T>
const T& from(const Wave& wave, int lane) { return *reinterpret_cast<const T*>(&wave.slots[lane]); }

template <class T>
struct Same {
    typedef T type;
};

// Returns the old value, as every atomic does.
template <class T, class Change>
T update(T* address, Change change) {
    T old, next;
    __atomic_load(address, &old, __ATOMIC_SEQ_CST);
    do next = change(old);
    while (!__atomic_compare_exchange(address, &old, &next, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST));
    return old;
}
}  // namespace standin

#define threadIdx (standin::self()->thread)
#define blockIdx (standin::self()->block)
#define blockDim (standin::self()->block_size)
#define gridDim (standin::self()->grid_size)
static int warpSize = STANDIN_WAVE;  // not a constant since ROCm 7

inline void __syncthreads() { standin_services.barrier(); }
inline void __builtin_amdgcn_s_barrier() { standin_services.barrier(); }
inline void __builtin_amdgcn_s_sleep(int) { standin_services.sleep(); }
inline void __builtin_amdgcn_sched_barrier(int) {}
inline void __threadfence() { __atomic_thread_fence(__ATOMIC_SEQ_CST); }
inline void __threadfence_block() { __threadfence(); }
inline void __threadfence_system() { __threadfence(); }
inline long long wall_clock64() { return standin_services.clock(); }
inline long long clock64() { return standin_services.clock(); }
#define __builtin_nontemporal_load(address) (*(address))
#define __builtin_nontemporal_store(value, address) (void)(*(address) = (value))

template <class T>
T __shfl(T value, int lane, int width = STANDIN_WAVE) {
    return standin::from<T>(standin::exchange(value), (standin::self()->lane & -width) + (lane & (width - 1)));
}

template <class T>
T __shfl_down(T value, unsigned distance, int width = STANDIN_WAVE) {
    int lane = standin::self()->lane & (width - 1);
    return __shfl(value, lane + int(distance) < width ? lane + distance : lane, width);
}

template <class T>
T __shfl_up(T value, unsigned distance, int width = STANDIN_WAVE) {
    int lane = standin::self()->lane & (width - 1);
    return __shfl(value, lane >= int(distance) ? lane - distance : lane, width);
}

template <class T>
T __shfl_xor(T value, int mask, int width = STANDIN_WAVE) {
    int lane = standin::self()->lane & (width - 1);
    return __shfl(value, (lane ^ mask) < width ? lane ^ mask : lane, width);
}

inline unsigned long long __ballot(int vote) {
    const standin::Wave& wave = standin::exchange(vote);
    unsigned long long votes = 0;
    for (int lane = 0; lane < STANDIN_WAVE; ++lane) votes |= (standin::from<int>(wave, lane) ? 1ull : 0) << lane;
    return votes & wave.present;
}
inline int __any(int vote) { return __ballot(vote) != 0; }
inline int __all(int vote) { return __ballot(!vote) == 0; }

#define STANDIN_ATOMIC(name, result)                                 \
    template <class T>                                               \
    T name(T* address, typename standin::Same<T>::type value) {      \
        return standin::update(address, [&](T old) { return result; }); \
    }
STANDIN_ATOMIC(atomicAdd, old + value)
STANDIN_ATOMIC(unsafeAtomicAdd, old + value)
STANDIN_ATOMIC(atomicSub, old - value)
STANDIN_ATOMIC(atomicExch, value)
STANDIN_ATOMIC(atomicMin, value < old ? value : old)
STANDIN_ATOMIC(atomicMax, value > old ? value : old)
STANDIN_ATOMIC(atomicAnd, old & value)
STANDIN_ATOMIC(atomicOr, old | value)
STANDIN_ATOMIC(atomicXor, old ^ value)
STANDIN_ATOMIC(atomicInc, old >= value ? 0 : old + 1)

template <class T>
T atomicCAS(T* address, typename standin::Same<T>::type expected, typename standin::Same<T>::type value) {
    return standin::update(address, [&](T old) { return old == expected ? value : old; });
}

#define __hip_atomic_load(address, order, scope) __atomic_load_n(address, order)
#define __hip_atomic_store(address, value, order, scope) __atomic_store_n(address, value, order)
#define __hip_atomic_fetch_add(address, value, order, scope) atomicAdd(address, value)

#define STANDIN_VECTORS(name, T)                                                  \
    struct alignas(2 * sizeof(T)) name##2 { T x, y; };                            \
    struct alignas(sizeof(T) > 4 ? 16 : 4 * sizeof(T)) name##4 { T x, y, z, w; }; \
    inline name##2 make_##name##2(T x, T y) { return {x, y}; }                    \
    inline name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }
STANDIN_VECTORS(float, float)
STANDIN_VECTORS(double, double)
STANDIN_VECTORS(int, int)
STANDIN_VECTORS(uint, unsigned)
STANDIN_VECTORS(ushort, unsigned short)
STANDIN_VECTORS(uchar, unsigned char)
STANDIN_VECTORS(ulonglong, unsigned long long)

#define STANDIN_CAST(name, To, From) inline To name(From value) { return __builtin_bit_cast(To, value); }
STANDIN_CAST(__float_as_uint, unsigned, float)
STANDIN_CAST(__float_as_int, int, float)
STANDIN_CAST(__uint_as_float, float, unsigned)
STANDIN_CAST(__int_as_float, float, int)
STANDIN_CAST(__double_as_longlong, long long, double)
STANDIN_CAST(__longlong_as_double, double, long long)

template <class A, class B>
auto min(A a, B b) { return b < a ? b : a; }
template <class A, class B>
auto max(A a, B b) { return a < b ? b : a; }
inline int abs(int x) { return __builtin_abs(x); }
inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
inline int __clz(int x) { return x ? __builtin_clz(x) : 32; }
inline bool isnan(double x) { return __builtin_isnan(x); }
inline bool isinf(double x) { return __builtin_isinf(x); }
inline bool isfinite(double x) { return __builtin_isfinite(x); }
inline float rsqrtf(float x) { return 1 / __builtin_sqrtf(x); }
inline float __expf(float x) { return __builtin_expf(x); }

#define STANDIN_MATH(name)                                                        \
    template <class... T>                                                         \
    double name(T... values) { return __builtin_##name(values...); }              \
    template <class... T>                                                         \
    float name##f(T... values) { return __builtin_##name##f(values...); }
STANDIN_MATH(fabs) STANDIN_MATH(fmax) STANDIN_MATH(fmin) STANDIN_MATH(fma) STANDIN_MATH(sqrt)
STANDIN_MATH(exp) STANDIN_MATH(exp2) STANDIN_MATH(log) STANDIN_MATH(log2) STANDIN_MATH(pow)
STANDIN_MATH(tanh) STANDIN_MATH(erf) STANDIN_MATH(sin) STANDIN_MATH(cos) STANDIN_MATH(hypot)
STANDIN_MATH(floor) STANDIN_MATH(ceil) STANDIN_MATH(rint) STANDIN_MATH(trunc) STANDIN_MATH(round)
STANDIN_MATH(ldexp) STANDIN_MATH(frexp) STANDIN_MATH(copysign) STANDIN_MATH(fmod)

#ifdef __GFX9__
#include "mfma.h"
#endif
