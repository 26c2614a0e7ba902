// Small matrix arithmetic in plain f32, on matrices laid out as the host has them.

// Adds the slabs of `outer_products`, and drops the spare channels. Each quad of channels is summed
// by `sharers` lanes, a power of two.
KERNEL sum_slabs(
    float* __restrict__ sums, const float* __restrict__ partials, unsigned slabs, size_t slab_size,
    size_t pixels, unsigned channels, unsigned stride, unsigned sharers
) {
    const unsigned quads = 32 / sharers, sharer = lane_index() / quads;
    const size_t at = 4 * (warp_index() * quads + lane_index() % quads), pixel = at / stride;
    Quad sum = {};
    if (pixel < pixels) {
        _Pragma("unroll 8") for (unsigned slab = sharer; slab < slabs; slab += sharers) {
            const Quad partial = load_quad(partials + slab * slab_size + at);
            UNROLL for (int i = 0; i < 4; i++) sum.at[i] += partial.at[i];
        }
    }
    UNROLL for (int i = 0; i < 4; i++) {
        const float total = lane_sum(sum.at[i], quads);
        const unsigned channel = at % stride + i;
        if (sharer == 0 && pixel < pixels && channel < channels)
            sums[pixel * channels + channel] = total;
    }
}

// A matrix whose `count` lines lie `step` apart, and the terms of a line `term_step` apart.
struct Factor {
    const float* values;
    size_t count, step, term_step;
};

static_assert(PRODUCT_TILE == 32 && THREADS == 128, "a thread finds 8 entries of a column");

// Neighbouring lanes read neighbouring values, whichever way the matrix lies.
DEVICE uint2 line_and_term(Factor factor, int piece) {
    const unsigned slow = threadIdx.x / 32 * 8 + piece;
    return factor.term_step == 1 ? make_uint2(slow, lane_index()) : make_uint2(lane_index(), slow);
}

// result = sign · left·rightᵀ, plus what it held if `adding`. A block finds one tile.
KERNEL_FITTING(2) product(
    float* __restrict__ result, unsigned adding, float sign, size_t terms,
    const float* left, size_t rows, size_t row_step, size_t left_term_step,
    const float* right, size_t columns, size_t column_step, size_t right_term_step
) {
    __shared__ float tiles[2][32][33];
    const Factor factors[2] = {
        {left, rows, row_step, left_term_step}, {right, columns, column_step, right_term_step}};
    const size_t across = (columns + 31) / 32;
    const size_t first_line[2] = {blockIdx.x / across * 32, blockIdx.x % across * 32};
    const unsigned lane = lane_index(), first_row = threadIdx.x / 32 * 8;

    // Each turn fetches the next tiles while it multiplies those of the turn before.
    float sums[8] = {};
    for (size_t first_term = 0; first_term < terms + 32; first_term += 32) {
        float next[2][8] = {};
        UNROLL for (int side = 0; side < 2; side++) {
            UNROLL for (int piece = 0; piece < 8; piece++) {
                const Factor factor = factors[side];
                const uint2 place = line_and_term(factor, piece);
                const size_t line = first_line[side] + place.x, term = first_term + place.y;
                if (line < factor.count && term < terms)
                    next[side][piece] = factor.values[line * factor.step + term * factor.term_step];
            }
        }
        if (first_term > 0) {
            _Pragma("unroll 8") for (int term = 0; term < 32; term++)
                UNROLL for (int row = 0; row < 8; row++)
                    sums[row] =
                        fmaf(tiles[0][first_row + row][term], tiles[1][lane][term], sums[row]);
        }
        __syncthreads();
        UNROLL for (int side = 0; side < 2; side++) {
            UNROLL for (int piece = 0; piece < 8; piece++) {
                const uint2 place = line_and_term(factors[side], piece);
                tiles[side][place.x][place.y] = next[side][piece];
            }
        }
        __syncthreads();
    }

    UNROLL for (int i = 0; i < 8; i++) {
        const size_t row = first_line[0] + first_row + i, column = first_line[1] + lane;
        if (row >= rows || column >= columns) continue;
        float* to = result + row * columns + column;
        *to = sign * sums[i] + (adding ? *to : 0);
    }
}
