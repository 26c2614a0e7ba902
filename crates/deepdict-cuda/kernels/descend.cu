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

// One block for each atom, which moves along the unit sphere.
KERNEL descend_atoms(
    float* __restrict__ values, const float* __restrict__ gradient, float* __restrict__ moments,
    size_t parameters, unsigned adam, float momentum, const Step* step, const Status* status,
    size_t first, size_t features
) {
    if (status->unconverged) return;
    const Optimiser optimiser = {moments, parameters, adam, momentum, step->square_scale};
    const size_t start = first + blockIdx.x * features, end = start + features;
    float part = 0;
    for (size_t at = start + threadIdx.x; at < end; at += THREADS)
        part = fmaf(gradient[at], values[at], part);
    const float radial = block_sum(part);
    double squares = 0;
    for (size_t at = start + threadIdx.x; at < end; at += THREADS) {
        values[at] -= descent(optimiser, at, gradient[at] - radial * values[at], step->rate);
        squares += (double)values[at] * values[at];
    }
    const double length = sqrt(block_sum(squares));
    if (!(length > 0)) return;
    for (size_t at = start + threadIdx.x; at < end; at += THREADS) values[at] = values[at] / length;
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
