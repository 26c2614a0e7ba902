// Correlates windows with filters on tensor cores, with no patch matrix.
//
// A warp finds OUTPUTS groups of channels at 8·SITES sites. It needs no shared memory: filters are
// packed in the order that lanes hold them, and the L1 cache serves the overlap of the windows,
// since all taps of DEPTH groups of input channels are taken before the next.

KERNEL_FITTING(PRECISE ? 2 : 3) correlate(
    float* __restrict__ output, unsigned output_stride, unsigned sites,
    const float* __restrict__ input, unsigned input_stride,
    const unsigned* __restrict__ table, unsigned taps, unsigned targets, unsigned sources,
    const float4* __restrict__ filters
) {
    const unsigned lane = lane_index(), g = lane / 4, t = lane % 4;
    const unsigned groups = output_stride / GROUP, input_groups = input_stride / GROUP;
    const unsigned tiles = (groups + OUTPUTS - 1) / OUTPUTS;
    const unsigned first_group = blockIdx.x % tiles * OUTPUTS;
    const unsigned first_site =
        (blockIdx.x / tiles * (THREADS / 32) + threadIdx.x / 32) * 8 * SITES;
    if (first_site >= sites) return;

    // Sites past the end repeat the last, and are not written.
    unsigned sample_start[SITES], table_row[SITES], entry[SITES];
    UNROLL for (int n = 0; n < SITES; n++) {
        unsigned site = min(first_site + 8 * n + g, sites - 1);
        sample_start[n] = site / targets * sources;
        table_row[n] = site % targets * taps;
        entry[n] = table[table_row[n]];
    }
    const float4* filter = filters + (size_t)first_group * taps * input_groups * 64 + lane;

    float4 sums[OUTPUTS][SITES] = {};
    for (unsigned group = 0; group < input_groups; group += DEPTH) {
        const float* channels = input + group * GROUP + 4 * t;
        _Pragma("unroll 1") for (unsigned tap = 0; tap < taps; tap++) {
            float4 pixels[DEPTH][SITES] = {};
            UNROLL for (int n = 0; n < SITES; n++) {
                const float* from = row_at(channels, sample_start[n] + entry[n], input_stride);
                UNROLL for (int d = 0; d < DEPTH; d++)
                    if (entry[n] != ABSENT) pixels[d][n] = *(const float4*)(from + d * GROUP);
                // Fetched a turn early, so that no load waits for another.
                entry[n] = table[table_row[n] + (tap + 1 < taps ? tap + 1 : 0)];
            }
            UNROLL for (int d = 0; d < DEPTH; d++) {
                UNROLL for (int m = 0; m < OUTPUTS; m++) {
                    const float4 low = filter[0], high = filter[32];
                    filter += 64;
                    UNROLL for (int n = 0; n < SITES; n++)
                        multiply(sums[m][n], low, make_float2(pixels[d][n].x, pixels[d][n].y));
                    UNROLL for (int n = 0; n < SITES; n++)
                        multiply(sums[m][n], high, make_float2(pixels[d][n].z, pixels[d][n].w));
                }
            }
        }
    }

    UNROLL for (int n = 0; n < SITES; n++) {
        const unsigned site = first_site + 8 * n + 2 * t;
        UNROLL for (int m = 0; m < OUTPUTS; m++) {
            if (first_group + m >= groups) continue;
            size_t at = (size_t)site * output_stride + (first_group + m) * GROUP + 2 * g;
            const float4 sum = sums[m][n];
            if (site < sites) *(float2*)(output + at) = make_float2(sum.x, sum.z);
            if (site + 1 < sites)
                *(float2*)(output + at + output_stride) = make_float2(sum.y, sum.w);
        }
    }
}
