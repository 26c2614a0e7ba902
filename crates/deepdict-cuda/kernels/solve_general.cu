// Coordinate descent in f32, in place, for any width, tolerance and cap on the nonzeros.
//
// It finds codes from correlations or, if BACKWARD, B from the output's gradient. A warp owns one
// site, and a lane every 32nd atom. An atom's pull is its right-hand side less the influence of all
// the others, or minus infinity if it is held at zero. Only atoms that move cost anything.

struct Problem {
    float *values, *pulls;
    const float* gram;
    unsigned atoms;
    float ridge;
};

// Steps each atom once. Returns the squared change and the squared norm.
DEVICE float2 sweep(Problem problem) {
    __shared__ float all_steps[THREADS / 32][32];
    __shared__ unsigned all_rows[THREADS / 32][32];
    float* steps = all_steps[threadIdx.x / 32];
    unsigned* rows = all_rows[threadIdx.x / 32];
    const unsigned lane = lane_index(), atoms = problem.atoms;
    float change = 0, size = 0;
    for (unsigned first = 0; first < atoms; first += 32) {
        const unsigned atom = first + lane;
        const bool present = atom < atoms;
        const float diagonal = present ? problem.gram[atom * atoms + atom] + problem.ridge : 0;
        const float inverse = diagonal > 0 ? 1 / diagonal : 0;
        float value = present ? problem.values[atom] : 0;
        float pull = present ? problem.pulls[atom] : MINUS_INFINITY;

        unsigned moved = 0;
        for (unsigned waiting = ALL_LANES;; moved++) {
            const bool zero = BACKWARD ? pull == MINUS_INFINITY : !(pull > 0);
            const float best = zero ? 0 : pull * inverse;
            const unsigned moving = __ballot_sync(ALL_LANES, best != value) & waiting;
            if (moving == 0) break;
            const unsigned turn = __ffs(moving) - 1, row = (first + turn) * atoms;
            const float step = __shfl_sync(ALL_LANES, best - value, turn);
            waiting = 0xfffffffeu << turn;
            if (lane == turn) {
                value = best, steps[moved] = step, rows[moved] = row;
                change = fmaf(step, step, change);
            } else if (present) {
                pull = fmaf(-step, problem.gram[row + atom], pull);
            }
        }
        size = fmaf(value, value, size);
        if (moved == 0) continue;
        if (present) problem.values[atom] = value, problem.pulls[atom] = pull;
        __syncwarp();
        for (unsigned other = lane; other < atoms; other += 32) {
            if (other == atom) continue;
            float influence = 0;
            _Pragma("unroll 8") for (unsigned i = 0; i < moved; i++)
                influence = fmaf(steps[i], problem.gram[rows[i] + other], influence);
            problem.pulls[other] -= influence;
        }
        __syncwarp();
    }
    return make_float2(lane_sum(change), lane_sum(size));
}

DEVICE bool converge(Problem problem, float tolerance) {
    float previous = 0;
    for (int sweeps = 0; sweeps < MOST_SWEEPS; sweeps++) {
        const float2 squares = sweep(problem);
        if (!still_far(tolerance, squares.x, previous, squares.y)) return true;
        previous = squares.x;
    }
    return false;
}

// If there are more than `cap` nonzeros, holds all but the largest at zero, and says so.
DEVICE bool keep_largest(Problem problem, unsigned cap) {
    unsigned nonzeros = 0;
    for (unsigned atom = lane_index(); atom < problem.atoms; atom += 32)
        nonzeros += problem.values[atom] > 0;
    if (lane_sum(nonzeros) <= cap) return false;
    __syncwarp();
    for (unsigned atom = lane_index(); atom < problem.atoms; atom += 32) {
        const float value = problem.values[atom];
        unsigned larger = value > 0 ? 0 : cap;
        for (unsigned other = 0; other < problem.atoms && larger < cap; other++)
            larger +=
                problem.values[other] > value || (problem.values[other] == value && other < atom);
        if (larger >= cap) problem.pulls[atom] = MINUS_INFINITY;
    }
    __syncwarp();
    return true;
}

KERNEL_FITTING(8) solve_general(
    float* tensor, unsigned sites, float* pulls, unsigned stride,
    const float* __restrict__ gram, unsigned atoms, float ridge, unsigned cap,
    const float* __restrict__ codes, const float* __restrict__ coefficients,
    float l1, float tolerance, Status* status, unsigned layer_number
) {
    if (warp_index() >= sites) return;
    const size_t start = warp_index() * stride;
    const Problem problem = {tensor + start, pulls + start, gram, atoms, ridge};

    // Zero, unless an input was not finite: clamping must not hide that.
    float poison = 0;
    for (unsigned atom = 4 * lane_index(); atom < stride; atom += 4 * 32) {
        Quad pull = load_quad(problem.values + atom);
        const Quad code = BACKWARD ? load_quad(codes + start + atom) : Quad{};
        if (BACKWARD) pull = code_gradient(coefficients + atom, stride, pull, code);
        UNROLL for (int i = 0; i < 4; i++) {
            poison = fmaf(pull.at[i], 0, poison);
            if (!BACKWARD) pull.at[i] -= l1;
            else if (!(code.at[i] > 0)) pull.at[i] = MINUS_INFINITY;
        }
        store_quad(problem.pulls + atom, pull);
        store_quad(problem.values + atom, Quad{});
    }
    poison = lane_sum(poison);
    __syncwarp();

    bool converged = converge(problem, tolerance);
    if (!BACKWARD && cap < atoms && keep_largest(problem, cap))
        converged &= converge(problem, tolerance);
    if (!converged && lane_index() == 0) atomicCAS(&status->unconverged, 0u, layer_number);
    for (unsigned atom = lane_index(); atom < atoms; atom += 32)
        problem.values[atom] = operand(problem.values[atom] + poison);
}
