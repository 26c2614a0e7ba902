// What all kernels share. Names in capitals that no file defines come from src/kernels.rs.
//
// A tensor has one row for each site, which is a position in a sample. A row's `stride` is its
// channels rounded up to whole groups of GROUP, and every kernel writes zeros in the spare ones.

static_assert(GROUP == 16, "a group is one side of a tensor-core product");

#define KERNEL extern "C" __global__ __launch_bounds__(THREADS) void
// A kernel with few enough registers for this many blocks on a multiprocessor.
#define KERNEL_FITTING(blocks) extern "C" __global__ __launch_bounds__(THREADS, blocks) void
#define UNROLL _Pragma("unroll")
#define ALL_LANES 0xffffffffu
#define MINUS_INFINITY __uint_as_float(0xff800000u)

// The settings that change from step to step, and so cannot be arguments in a graph.
struct Step {
    float rate, classifier_rate, muon_rate, square_scale, penalty, reconstruction, statistics_share;
};

// `unconverged` is the number, from 1, of the first layer whose solver failed.
struct Status {
    float loss;
    unsigned overflowed, unconverged;
};

// The rows of a layer's coefficients. The output is FACTOR·a + OFFSET for a code a, and the code's
// gradient is BY_SLOPE·g + BY_CODE·a + CONSTANT for the output's gradient g.
enum Coefficient { FACTOR, OFFSET, MEAN, VARIANCE, BY_SLOPE, BY_CODE, CONSTANT };
static_assert(CONSTANT + 1 == COEFFICIENTS, "the host allocates these rows");

DEVICE size_t thread_index() { return (size_t)blockIdx.x * THREADS + threadIdx.x; }
DEVICE size_t warp_index() { return (size_t)blockIdx.x * (THREADS / 32) + threadIdx.x / 32; }
DEVICE unsigned lane_index() { return threadIdx.x % 32; }

// Four neighbouring channels, moved in one access.
struct alignas(16) Quad {
    float at[4];
};

DEVICE Quad to_quad(float4 quad) { return {{quad.x, quad.y, quad.z, quad.w}}; }
DEVICE Quad load_quad(const float* from) { return to_quad(*(const float4*)from); }
DEVICE Quad load_quad_in_place(const float* from) { return to_quad(reload_in_place(from)); }

DEVICE void store_quad(float* to, Quad quad) {
    *(float4*)to = make_float4(quad.at[0], quad.at[1], quad.at[2], quad.at[3]);
}

// In bytes, this takes one instruction.
DEVICE const float* row_at(const float* first, unsigned row, unsigned stride) {
    return (const float*)((const char*)first + (size_t)row * (4 * stride));
}

// Carries a gradient back through batch norm. `coefficients` starts at the quad's first channel.
DEVICE Quad code_gradient(const float* coefficients, unsigned stride, Quad slope, Quad code) {
    const Quad u = load_quad(coefficients + BY_SLOPE * stride);
    const Quad v = load_quad(coefficients + BY_CODE * stride);
    const Quad w = load_quad(coefficients + CONSTANT * stride);
    UNROLL for (int i = 0; i < 4; i++)
        slope.at[i] = fmaf(u.at[i], slope.at[i], fmaf(v.at[i], code.at[i], w.at[i]));
    return slope;
}

// Over the lanes whose indices differ only in the bits from `first` up to, not including, `end`.
template <class T> DEVICE T lane_sum(T value, int first = 1, int end = 32) {
    UNROLL for (int bit = first; bit < end; bit *= 2)
        value += __shfl_xor_sync(ALL_LANES, value, bit);
    return value;
}

DEVICE float lane_max(float value, int first = 1, int end = 32) {
    UNROLL for (int bit = first; bit < end; bit *= 2)
        value = fmaxf(value, __shfl_xor_sync(ALL_LANES, value, bit));
    return value;
}

// Over a block, in every thread.
DEVICE double block_sum(double value) {
    __shared__ double sums[THREADS / 32];
    value = lane_sum(value);
    __syncthreads();
    if (lane_index() == 0) sums[threadIdx.x / 32] = value;
    __syncthreads();
    value = 0;
    UNROLL for (int warp = 0; warp < THREADS / 32; warp++) value += sums[warp];
    return value;
}

// A value that tensor cores will read is rounded once, as it is written.
DEVICE float operand(float value) { return PRECISE ? value : round_tf32(value); }

// sums += a·b, laid out as for mma_tf32. If PRECISE, from the high and low parts of each.
DEVICE void multiply(float4& sums, float4 a, float2 b) {
#if PRECISE
    float4 high = make_float4(round_tf32(a.x), round_tf32(a.y), round_tf32(a.z), round_tf32(a.w));
    float2 b_high = make_float2(round_tf32(b.x), round_tf32(b.y));
    // Tensor cores also truncate as they add, so the long sum is kept outside them.
    float4 part = {};
    mma_tf32(part, make_float4(a.x - high.x, a.y - high.y, a.z - high.z, a.w - high.w), b_high);
    mma_tf32(part, high, make_float2(b.x - b_high.x, b.y - b_high.y));
    mma_tf32(part, high, b_high);
    sums = make_float4(sums.x + part.x, sums.y + part.y, sums.z + part.z, sums.w + part.w);
#else
    mma_tf32(sums, a, b);
#endif
}

// The CPU's stop rule, on the squares of the last two changes and of the solution's norm.
DEVICE bool still_far(float tolerance, float change, float previous, float size) {
    float shrinking = rsqrtf(__fdividef(change, fmaxf(previous, LEAST_FLOAT)));
    shrinking = fminf(fmaxf(shrinking, 1 / MOST_RATIO), 1 / LEAST_RATIO);
    float allowed = fmaxf((shrinking - 1) * tolerance, ROUNDING_ERROR);
    return change > allowed * allowed * size;
}
