// Gauss-Seidel on tensor cores, in place, for a layer of GROUPS groups of atoms.
//
// It finds codes from correlations or, if BACKWARD, B from the output's gradient. A warp owns 16
// sites. Lane 4g + t holds sites g and g + 8, and in each half of a group two of atoms 4t to
// 4t + 3: there the sums of one product lie just where the next product wants its operand.
//
// The values are 16-bit floats, scaled for each site, and the sums are f32. Each step moves one
// value to the representable point nearest its optimum under a symmetric coupling. So the objective
// never rises, and rounding cannot keep the sweeps from ending.

// Wider layers leave the right-hand side in memory, to keep registers for the values.
#define DRIVE_IN_REGISTERS (GROUPS <= 6)

// A site's largest right-hand side is scaled to this, which leaves its values room to be larger.
#define PEAK 0.0625f

// Steps the eight atoms of half a group in turn. `sums` hold every influence but that of each
// atom's predecessors here, which is `earlier`. Each turn settles one more atom.
DEVICE void step_atoms(unsigned (&values)[2], float4 sums, unsigned earlier) {
    const unsigned movable[2] = {
        (sums.x == MINUS_INFINITY ? 0 : 0xffffu) | (sums.y == MINUS_INFINITY ? 0 : 0xffff0000u),
        (sums.z == MINUS_INFINITY ? 0 : 0xffffu) | (sums.w == MINUS_INFINITY ? 0 : 0xffff0000u)};
    UNROLL for (int atom = 0; atom < 8; atom++) {
        float4 best = sums;
        if (atom > 0) mma_half_8(best, values, earlier);
        values[0] = BACKWARD ? pack_halves(best.x, best.y) & movable[0]
                             : pack_positive_halves(best.x, best.y);
        values[1] = BACKWARD ? pack_halves(best.z, best.w) & movable[1]
                             : pack_positive_halves(best.z, best.w);
    }
}

KERNEL_FITTING(GROUPS <= 2 ? 6 : GROUPS <= 4 ? 4 : GROUPS <= 8 ? 3 : 2) solve(
    float* tensor, unsigned sites,
    const uint4* __restrict__ coupling, const float* __restrict__ scales,
    const float* __restrict__ codes, const float* __restrict__ coefficients,
    float l1, float tolerance, unsigned pooled, Status* status, unsigned layer_number
) {
    const unsigned stride = GROUPS * GROUP, lane = lane_index(), first_atom = lane % 4 * 4;
    if (warp_index() * 16 >= sites) return;
    const size_t site = warp_index() * 16 + lane / 4;
    const size_t start[2] = {site * stride + first_atom, (site + 8) * stride + first_atom};
    const bool present[2] = {site < sites, site + 8 < sites};

    // Minus infinity marks an atom that is held at zero. `poison` is zero, unless an input was not
    // finite: clamping must not hide that.
    Quad drives[DRIVE_IN_REGISTERS ? GROUPS : 1][2];
    float peak[2] = {}, poison[2] = {};
#pragma unroll(DRIVE_IN_REGISTERS ? GROUPS : 4)
    for (int group = 0; group < GROUPS; group++) {
        const unsigned atom = group * GROUP + first_atom;
        const Quad scale = load_quad(scales + atom);
        UNROLL for (int row = 0; row < 2; row++) {
            const size_t at = start[row] + group * GROUP;
            Quad drive = present[row] ? load_quad(tensor + at) : Quad{};
            const Quad code = BACKWARD && present[row] ? load_quad(codes + at) : Quad{};
            if (BACKWARD) drive = code_gradient(coefficients + atom, stride, drive, code);
            UNROLL for (int i = 0; i < 4; i++) {
                const float value = (BACKWARD ? drive.at[i] : drive.at[i] - l1) * scale.at[i];
                const bool held = BACKWARD && !(code.at[i] > 0);
                poison[row] = fmaf(value, 0, poison[row]);
                if (!held) peak[row] = fmaxf(peak[row], BACKWARD ? fabsf(value) : value);
                drive.at[i] = held ? MINUS_INFINITY : value;
            }
            if (DRIVE_IN_REGISTERS) drives[DRIVE_IN_REGISTERS ? group : 0][row] = drive;
            else if (present[row]) store_quad(tensor + at, drive);
        }
    }
    float gain[2], weight[2], previous[2] = {};
    UNROLL for (int row = 0; row < 2; row++) {
        peak[row] = fmaxf(lane_max(peak[row], 1, 4), LEAST_FLOAT);
        gain[row] = PEAK / peak[row];
    }
    // When errors are pooled, each site counts by its true size.
    const float highest = lane_max(fmaxf(peak[0], peak[1]), 4);
    UNROLL for (int row = 0; row < 2; row++)
        weight[row] = (peak[row] / highest) * (peak[row] / highest);

    // The part of a half's own coupling in which atom 2t or 2t + 1 comes before atom g.
    const unsigned g = lane / 4, t = lane % 4;
    const unsigned earlier = (2 * t < g ? 0xffffu : 0) | (2 * t + 1 < g ? 0xffff0000u : 0);
    unsigned values[GROUPS][2][2] = {};
    bool live[2] = {present[0], present[1]};
    _Pragma("unroll 1") for (int sweeps = 0; __any_sync(ALL_LANES, live[0] || live[1]); sweeps++) {
        if (sweeps == MOST_SWEEPS) {
            if (lane == 0) atomicCAS(&status->unconverged, 0u, layer_number);
            break;
        }
        float change[2] = {}, size[2] = {};
        UNROLL for (int group = 0; group < GROUPS; group++) {
            Quad drive[2] = {};
            UNROLL for (int row = 0; row < 2; row++) {
                if (DRIVE_IN_REGISTERS) drive[row] = drives[DRIVE_IN_REGISTERS ? group : 0][row];
                else if (present[row])
                    drive[row] = load_quad_in_place(tensor + start[row] + group * GROUP);
            }
            float4 sums[2];
            UNROLL for (int half = 0; half < 2; half++)
                sums[half] = make_float4(
                    gain[0] * drive[0].at[2 * half], gain[0] * drive[0].at[2 * half + 1],
                    gain[1] * drive[1].at[2 * half], gain[1] * drive[1].at[2 * half + 1]);
            // The group stepped last comes last, so that these products can overlap its steps.
            const uint4* pieces = coupling + group * GROUPS * 32 + lane;
            UNROLL for (int later = 1; later < GROUPS; later++) {
                const int other = (group + later) % GROUPS;
                const uint4 piece = load_in_place(pieces + other * 32);
                mma_half_16(sums[0], values[other], piece.x, piece.y);
                mma_half_16(sums[1], values[other], piece.z, piece.w);
            }
            const uint4 own = load_in_place(pieces + group * 32);
            UNROLL for (int half = 0; half < 2; half++) {
                unsigned (&pairs)[2] = values[group][half];
                const unsigned before[2] = {pairs[0], pairs[1]};
                if (half == 0) mma_half_16(sums[0], values[group], own.x & ~earlier, own.y);
                else mma_half_16(sums[1], values[group], own.z, own.w & ~earlier);
                step_atoms(pairs, sums[half], (half ? own.w : own.x) & earlier);
                UNROLL for (int row = 0; row < 2; row++) {
                    if (!live[row]) pairs[row] = before[row];
                    const float2 now = unpack_halves(pairs[row]), old = unpack_halves(before[row]);
                    const float2 step = make_float2(now.x - old.x, now.y - old.y);
                    change[row] = fmaf(step.x, step.x, fmaf(step.y, step.y, change[row]));
                    size[row] = fmaf(now.x, now.x, fmaf(now.y, now.y, size[row]));
                }
            }
        }
        if (pooled) {
            const float all_change = lane_sum(weight[0] * change[0] + weight[1] * change[1]);
            const float all_size = lane_sum(weight[0] * size[0] + weight[1] * size[1]);
            if (!still_far(tolerance, all_change, previous[0], all_size)) live[0] = live[1] = false;
            previous[0] = all_change;
        } else {
            UNROLL for (int row = 0; row < 2; row++) {
                const float own_change = lane_sum(change[row], 1, 4);
                const float own_size = lane_sum(size[row], 1, 4);
                if (!still_far(tolerance, own_change, previous[row], own_size)) live[row] = false;
                previous[row] = own_change;
            }
        }
    }

    UNROLL for (int group = 0; group < GROUPS; group++) {
        const Quad scale = load_quad_in_place(scales + group * GROUP + first_atom);
        UNROLL for (int row = 0; row < 2; row++) {
            const float2 low = unpack_halves(values[group][0][row]);
            const float2 high = unpack_halves(values[group][1][row]);
            Quad result = {{low.x, low.y, high.x, high.y}};
            UNROLL for (int i = 0; i < 4; i++)
                result.at[i] =
                    operand(fmaf(result.at[i] * scale.at[i] / PEAK, peak[row], poison[row]));
            if (present[row]) store_quad(tensor + start[row] + group * GROUP, result);
        }
    }
}
