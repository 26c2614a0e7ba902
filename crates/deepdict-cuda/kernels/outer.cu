// Sums, over sites, the outer products of a tensor's rows with the windows of another.
//
// A window's columns are its taps' groups of channels. A warp sums ROWS × COLUMNS groups over one
// slab of sites, and `sum_slabs` then adds the slabs in a fixed order.

KERNEL_FITTING(PRECISE ? 2 : ROWS * COLUMNS > SMALL_TILE ? 3 : 4) outer_products(
    float* __restrict__ partials, unsigned slab_sites,
    const float* __restrict__ left, unsigned left_stride, unsigned sites,
    const float* __restrict__ right, unsigned right_stride,
    const unsigned* __restrict__ table, unsigned taps, unsigned targets, unsigned sources
) {
    const unsigned g = lane_index() / 4, t = lane_index() % 4;
    const unsigned rows = left_stride / GROUP, groups = right_stride / GROUP;
    const unsigned columns = taps * groups;
    const unsigned across = (columns + COLUMNS - 1) / COLUMNS, down = (rows + ROWS - 1) / ROWS;
    const unsigned warp = warp_index(), slab = warp / across / down;
    // The last tile overlaps the one before, and writes the same bits there.
    const unsigned first_column = min(warp % across * COLUMNS, columns - COLUMNS);
    const unsigned first_row = min(warp / across % down * ROWS, rows - ROWS);
    if ((size_t)slab * slab_sites >= sites) return;
    const unsigned start = slab * slab_sites, end = start + min(slab_sites, sites - start);

    const float *left_channels = left + first_row * GROUP + 2 * g, *channels[COLUMNS];
    unsigned tap[COLUMNS];
    UNROLL for (int n = 0; n < COLUMNS; n++) {
        tap[n] = (first_column + n) / groups;
        channels[n] = right + (first_column + n) % groups * GROUP + 2 * g;
    }
    // Of each eight sites, a lane reads numbers t and t + 4.
    unsigned position[2], sample_start[2], entry[2][COLUMNS];
    UNROLL for (int k = 0; k < 2; k++) {
        position[k] = (start + t + 4 * k) % targets;
        sample_start[k] = (start + t + 4 * k) / targets * sources;
        UNROLL for (int n = 0; n < COLUMNS; n++) entry[k][n] = table[position[k] * taps + tap[n]];
    }
    const unsigned positions_on = 8 % targets, samples_on = 8 / targets * sources;

    float4 sums[ROWS][COLUMNS][2] = {};
    _Pragma("unroll 1") for (unsigned first = start; first < end; first += 8) {
        float2 a[2][ROWS] = {}, b[2][COLUMNS] = {};
        UNROLL for (int k = 0; k < 2; k++) {
            const unsigned site = first + t + 4 * k;
            const float* row = row_at(left_channels, site, left_stride);
            UNROLL for (int m = 0; m < ROWS; m++)
                if (site < end) a[k][m] = *(const float2*)(row + m * GROUP);
            UNROLL for (int n = 0; n < COLUMNS; n++) {
                const float* from =
                    row_at(channels[n], sample_start[k] + entry[k][n], right_stride);
                if (site < end && entry[k][n] != ABSENT) b[k][n] = *(const float2*)from;
            }
            position[k] += positions_on;
            sample_start[k] += samples_on;
            if (position[k] >= targets) position[k] -= targets, sample_start[k] += sources;
            // Fetched a turn early, so that no load waits for another.
            UNROLL for (int n = 0; n < COLUMNS; n++)
                entry[k][n] = table[position[k] * taps + tap[n]];
        }
        UNROLL for (int m = 0; m < ROWS; m++) {
            const float4 piece = make_float4(a[0][m].x, a[0][m].y, a[1][m].x, a[1][m].y);
            UNROLL for (int n = 0; n < COLUMNS; n++) {
                multiply(sums[m][n][0], piece, make_float2(b[0][n].x, b[1][n].x));
                multiply(sums[m][n][1], piece, make_float2(b[0][n].y, b[1][n].y));
            }
        }
    }

    const size_t width = (size_t)columns * GROUP;
    UNROLL for (int m = 0; m < ROWS; m++) {
        UNROLL for (int n = 0; n < COLUMNS; n++) {
            const size_t row = (size_t)slab * left_stride + (first_row + m) * GROUP + 2 * g;
            float* to = partials + row * width + (first_column + n) * GROUP + 4 * t;
            const float4 even = sums[m][n][0], odd = sums[m][n][1];
            store_quad(to, {{even.x, odd.x, even.y, odd.y}});
            store_quad(to + width, {{even.z, odd.z, even.w, odd.w}});
        }
    }
}
