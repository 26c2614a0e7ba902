// The optimiser. As on the CPU, a step in which a solver failed changes no parameter.

// `moments` holds a mean for each of `parameters` values and then, for Adam, a square for each.
struct Optimiser {
    float* moments;
    size_t parameters;
    unsigned adam;
    float momentum, square_scale;
};

DEVICE float flushed(float moment) { return fabsf(moment) < LEAST_MOMENT ? 0 : moment; }

// Updates one parameter's moments, and returns what to subtract from it.
DEVICE float descent(Optimiser optimiser, size_t at, float slope, float rate) {
    const float momentum = optimiser.momentum;
    float& mean = optimiser.moments[at];
    if (!optimiser.adam) {
        mean = flushed(momentum * mean + slope);
        return rate * (slope + momentum * mean);
    }
    float& square = optimiser.moments[optimiser.parameters + at];
    mean = flushed(momentum * mean + (1 - momentum) * slope);
    square = flushed(ADAM_SQUARE_DECAY * square + (1 - ADAM_SQUARE_DECAY) * slope * slope);
    return rate * mean / (sqrtf(optimiser.square_scale * square) + ADAM_EPSILON);
}

// Over a block: the part of an atom's gradient that points along the atom.
DEVICE float radial_part(const float* slopes, const float* atom, size_t features) {
    float part = 0;
    for (size_t at = threadIdx.x; at < features; at += THREADS) part = fmaf(slopes[at], atom[at], part);
    return block_sum(part);
}

// Over a block, in which each thread reads only the values that it may have just written.
DEVICE double length_of(const float* row, size_t size) {
    double squares = 0;
    for (size_t at = threadIdx.x; at < size; at += THREADS) squares += (double)row[at] * row[at];
    return sqrt(block_sum(squares));
}

DEVICE void divide(float* row, size_t size, double length) {
    if (!(length > 0)) return;
    for (size_t at = threadIdx.x; at < size; at += THREADS) row[at] = row[at] / length;
}

// One block for each atom, which moves along the unit sphere.
KERNEL descend_atoms(
    float* __restrict__ values, const float* __restrict__ gradient, float* __restrict__ moments,
    size_t parameters, unsigned adam, float momentum, const Step* step, const Status* status,
    size_t first, size_t features
) {
    if (status->unconverged) return;
    const Optimiser optimiser = {moments, parameters, adam, momentum, step->square_scale};
    const size_t start = first + blockIdx.x * features, end = start + features;
    const float radial = radial_part(gradient + start, values + start, features);
    for (size_t at = start + threadIdx.x; at < end; at += THREADS)
        values[at] -= descent(optimiser, at, gradient[at] - radial * values[at], step->rate);
    divide(values + start, features, length_of(values + start, features));
}

// One block for each atom: its gradient becomes a row of Muon's X, whose length goes to `lengths`.
KERNEL muon_momentum(
    float* __restrict__ x, float* __restrict__ lengths, float* __restrict__ means,
    const float* __restrict__ atoms, size_t features, float momentum, const Status* status
) {
    if (status->unconverged) return;
    const size_t start = blockIdx.x * features, end = start + features;
    const float radial = radial_part(x + start, atoms + start, features);
    for (size_t at = start + threadIdx.x; at < end; at += THREADS) {
        const float slope = x[at] - radial * atoms[at];
        means[at] = flushed(momentum * means[at] + slope);
        x[at] = slope + momentum * means[at];
    }
    const double length = length_of(x + start, features);
    if (threadIdx.x == 0) lengths[blockIdx.x] = length;
}

// One block for each row of X, which together get a Frobenius norm of 1.
KERNEL muon_normalise(
    float* __restrict__ x, const float* __restrict__ lengths, size_t rows, size_t features,
    const Status* status
) {
    if (status->unconverged) return;
    divide(x + blockIdx.x * features, features, length_of(lengths, rows));
}

// One thread for each entry of `factor`, which turns from A² into a·I + b·A + c·A².
KERNEL muon_factor(
    float* __restrict__ factor, const float* __restrict__ gram, size_t side, float a, float b, float c
) {
    const size_t at = thread_index();
    if (at >= side * side) return;
    factor[at] = b * gram[at] + c * factor[at] + (at / side == at % side ? a : 0);
}

// One block for each atom, which moves against its row of X and back to the unit sphere.
KERNEL muon_descend(
    float* __restrict__ atoms, const float* __restrict__ x, size_t features, float row_scale,
    const Step* step, const Status* status
) {
    if (status->unconverged) return;
    const size_t start = blockIdx.x * features, end = start + features;
    for (size_t at = start + threadIdx.x; at < end; at += THREADS)
        atoms[at] -= step->muon_rate * row_scale * x[at];
    divide(atoms + start, features, length_of(atoms + start, features));
}

// One thread for each parameter from `first` to `end`. Those before `weights_end` are the
// classifier's weights.
KERNEL descend_plain(
    float* __restrict__ values, const float* __restrict__ gradient, float* __restrict__ moments,
    size_t parameters, unsigned adam, float momentum, const Step* step, const Status* status,
    size_t first, size_t end, size_t weights_end
) {
    const size_t at = first + thread_index();
    if (at >= end || status->unconverged) return;
    const Optimiser optimiser = {moments, parameters, adam, momentum, step->square_scale};
    values[at] -=
        descent(optimiser, at, gradient[at], at < weights_end ? step->classifier_rate : step->rate);
}

KERNEL check_finite(Status* status, const float* __restrict__ values, size_t size) {
    if (thread_index() < size && !isfinite(values[thread_index()]))
        atomicCAS(&status->overflowed, 0u, 1u);
}
