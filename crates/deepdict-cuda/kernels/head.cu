// The classifier and its losses. Its parameters are classes × features weights, then biases.

// One warp for each output.
KERNEL classify(
    float* __restrict__ outputs, size_t size, const float* __restrict__ rows,
    const float* __restrict__ parameters, size_t classes, size_t features
) {
    const size_t at = warp_index();
    if (at >= size) return;
    const float* row = rows + at / classes * features;
    const float* weights = parameters + at % classes * features;
    float sum = 0;
    _Pragma("unroll 8") for (size_t i = lane_index(); i < features; i += 32)
        sum = fmaf(row[i], weights[i], sum);
    sum = lane_sum(sum);
    if (lane_index() == 0) outputs[at] = sum + parameters[classes * features + at % classes];
}

// One warp for each sample: its weighted loss, and the mean loss's gradient with respect to its outputs.
KERNEL differentiate_loss(
    float* __restrict__ slopes, float* __restrict__ losses, const float* __restrict__ outputs,
    const unsigned* __restrict__ labels, const float* __restrict__ weights, unsigned samples,
    unsigned classes, unsigned kind
) {
    const size_t sample = warp_index();
    if (sample >= samples) return;
    const float* row = outputs + sample * classes;
    float top = MINUS_INFINITY, logarithm = 0, loss = 0;
    if (kind == CROSS_ENTROPY) {
        float total = 0;
        for (unsigned i = lane_index(); i < classes; i += 32) top = fmaxf(top, row[i]);
        top = lane_max(top);
        for (unsigned i = lane_index(); i < classes; i += 32) total += expf(row[i] - top);
        logarithm = logf(lane_sum(total));
    }
    for (unsigned i = lane_index(); i < classes; i += 32) {
        const float value = row[i], truth = i == labels[sample];
        float slope = 0;
        if (kind == CROSS_ENTROPY) {
            const float target = truth * (1 - LABEL_SMOOTHING) + LABEL_SMOOTHING / classes;
            loss -= target * (value - top - logarithm);
            slope = expf(value - top - logarithm) - target;
        } else if (value <= 0 && (kind == STRICT_RELU || truth == 0)) {
            loss += truth;
        } else {
            loss += (value - truth) * (value - truth);
            slope = 2 * (value - truth);
        }
        slopes[sample * classes + i] = weights[sample] * slope / samples;
    }
    loss = lane_sum(loss);
    if (lane_index() == 0) losses[sample] = weights[sample] * loss;
}

// One block: the mean loss plus the penalty.
KERNEL total_loss(
    Status* status, const float* __restrict__ losses, unsigned samples,
    const float* __restrict__ parameters, size_t weights, const Step* step
) {
    double sum = 0, squares = 0;
    for (unsigned i = threadIdx.x; i < samples; i += THREADS) sum += losses[i];
    if (step->penalty != 0) {
        _Pragma("unroll 8") for (size_t i = threadIdx.x; i < weights; i += THREADS)
            squares += parameters[i] * parameters[i];
    }
    const double loss = block_sum(sum / samples + step->penalty * squares);
    if (threadIdx.x == 0) status->loss = loss;
}

// One thread for each parameter: a bias's whole gradient, or the penalty's part of a weight's.
KERNEL start_head_gradient(
    float* __restrict__ gradient, const float* __restrict__ parameters, size_t weights,
    size_t classes, const float* __restrict__ slopes, unsigned samples, const Step* step
) {
    const size_t at = thread_index();
    if (at < weights) {
        gradient[at] = 2 * step->penalty * parameters[at];
    } else if (at < weights + classes) {
        float sum = 0;
        _Pragma("unroll 16") for (unsigned sample = 0; sample < samples; sample++)
            sum += slopes[sample * classes + at - weights];
        gradient[at] = sum;
    }
}
