// The instructions that CUDA C has no names for. All need compute capability 8.0.
//
// In a matrix product, lane 4g + t holds these (row, column) entries of the 16 × 8 sums:
// (g, 2t), (g, 2t + 1), (g + 8, 2t) and (g + 8, 2t + 1).

#define DEVICE __device__ __forceinline__

// The nearest number with 11 significant bits. Tensor cores would truncate.
DEVICE float round_tf32(float value) {
    unsigned bits;
    asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(bits) : "f"(value));
    return __uint_as_float(bits & 0xffffe000u);
}

// a: (g, t), (g + 8, t), (g, t + 4), (g + 8, t + 4) of 16 × 8. b: (t, g), (t + 4, g) of 8 × 8.
DEVICE void mma_tf32(float4& sums, float4 a, float2 b) {
    asm volatile(
        "mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 "
        "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
        : "+f"(sums.x), "+f"(sums.y), "+f"(sums.z), "+f"(sums.w)
        : "r"(__float_as_uint(a.x)), "r"(__float_as_uint(a.y)), "r"(__float_as_uint(a.z)),
          "r"(__float_as_uint(a.w)), "r"(__float_as_uint(b.x)), "r"(__float_as_uint(b.y)));
}

// Each word holds two halves, with inner indices 2t and 2t + 1. a: rows g and g + 8. b: column g.
DEVICE void mma_half_8(float4& sums, const unsigned (&a)[2], unsigned b) {
    asm volatile(
        "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 "
        "{%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
        : "+f"(sums.x), "+f"(sums.y), "+f"(sums.z), "+f"(sums.w)
        : "r"(a[0]), "r"(a[1]), "r"(b));
}

// The sum of mma_half_8 on (a[0], b0) and on (a[1], b1).
DEVICE void mma_half_16(float4& sums, const unsigned (&a)[2][2], unsigned b0, unsigned b1) {
    asm volatile(
        "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 "
        "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
        : "+f"(sums.x), "+f"(sums.y), "+f"(sums.z), "+f"(sums.w)
        : "r"(a[0][0]), "r"(a[0][1]), "r"(a[1][0]), "r"(a[1][1]), "r"(b0), "r"(b1));
}

DEVICE unsigned pack_halves(float low, float high) {
    unsigned word;
    asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(word) : "f"(high), "f"(low));
    return word;
}

// As pack_halves, but negative values become zero.
DEVICE unsigned pack_positive_halves(float low, float high) {
    unsigned word;
    asm("cvt.rn.relu.f16x2.f32 %0, %1, %2;" : "=r"(word) : "f"(high), "f"(low));
    return word;
}

DEVICE float2 unpack_halves(unsigned word) {
    float2 pair;
    asm("{ .reg .b16 low, high; mov.b32 {low, high}, %2; "
        "cvt.f32.f16 %0, low; cvt.f32.f16 %1, high; }"
        : "=f"(pair.x), "=f"(pair.y)
        : "r"(word));
    return pair;
}

// A cached load that stays in its loop. Hoisting a whole matrix would spill it.
DEVICE uint4 load_in_place(const uint4* from) {
    uint4 words;
    asm volatile("ld.global.nc.v4.u32 {%0, %1, %2, %3}, [%4];"
                 : "=r"(words.x), "=r"(words.y), "=r"(words.z), "=r"(words.w)
                 : "l"(__cvta_generic_to_global(from)));
    return words;
}

// The same for memory that the thread has written.
DEVICE float4 reload_in_place(const float* from) {
    float4 quad;
    asm volatile("ld.global.v4.f32 {%0, %1, %2, %3}, [%4];"
                 : "=f"(quad.x), "=f"(quad.y), "=f"(quad.z), "=f"(quad.w)
                 : "l"(__cvta_generic_to_global(from))
                 : "memory");
    return quad;
}
