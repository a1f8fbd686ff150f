// Element types, under the names that suites use, and conversion between them.
#pragma once

#define DEVICE __device__ __forceinline__

namespace gemm {

using gpubench::bf16;
using gpubench::f16;
using f32 = float;
using tf32 = float;
using f64 = double;
using i8 = signed char;
using i32 = int;
using i64 = long long;

// Two values to a byte, the earlier in the low half.
struct i4 {
    unsigned char pair;
};

// A finite 8-bit float. Inputs hold no NaN or infinity, so those codes are not told apart.
template <int MANTISSA_BITS, int BIAS>
struct Float8 {
    unsigned char code;

    DEVICE operator float() const {
        int exponent = (code & 0x7f) >> MANTISSA_BITS;
        int mantissa = code & ((1 << MANTISSA_BITS) - 1);
        if (exponent) mantissa += 1 << MANTISSA_BITS;
        float unit = __uint_as_float((127 + (exponent ? exponent : 1) - BIAS - MANTISSA_BITS) << 23);
        return (code & 0x80 ? -mantissa : mantissa) * unit;
    }
};
using fp8 = Float8<3, 7>;
using bf8 = Float8<2, 15>;
using fp8_fnuz = Float8<3, 8>;
using bf8_fnuz = Float8<2, 16>;

template <class T, class U>
constexpr bool IS_SAME = false;
template <class T>
constexpr bool IS_SAME<T, T> = true;

template <class T>
constexpr unsigned BITS = IS_SAME<T, i4> ? 4 : 8 * sizeof(T);

// Neighbours in memory, aligned so that they move in as few instructions as possible.
template <class T, unsigned COUNT>
struct alignas(sizeof(T) * COUNT < 16 ? sizeof(T) * COUNT : 16) Vector {
    T values[COUNT];
};

__device__ Vector<unsigned, 8> zeros;

// Chooses the address and not the value. With a branch, each load would wait for the one before.
template <class T>
DEVICE T read_or_zero(const T* from, bool inside) {
    return *(inside ? from : reinterpret_cast<const T*>(&zeros));
}

template <class To, class From>
DEVICE To convert(From value) {
    if constexpr (IS_SAME<To, From>) return value;
    else if constexpr (sizeof(To) == 2 || sizeof(From) == 2) return To(float(value));
    else return To(value);
}

template <class T>
DEVICE T element(const T* data, i64 index) {
    return data[index];
}

DEVICE int element(const i4* data, i64 index) {
    return ((data[index >> 1].pair >> (index & 1) * 4 & 15) ^ 8) - 8;
}

}  // namespace gemm
