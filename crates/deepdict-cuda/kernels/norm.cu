// Batch norm, and the ReLU of a convolution layer. Elementwise kernels take one quad a thread.

// A code's output, before any ReLU. `coefficients` starts at the quad's first channel.
DEVICE Quad affine(const float* coefficients, unsigned stride, Quad code) {
    const Quad factor = load_quad(coefficients + FACTOR * stride);
    const Quad offset = load_quad(coefficients + OFFSET * stride);
    UNROLL for (int i = 0; i < 4; i++) code.at[i] = fmaf(code.at[i], factor.at[i], offset.at[i]);
    return code;
}

DEVICE Quad through_relu(const float* coefficients, unsigned stride, Quad slope, Quad code) {
    const Quad output = affine(coefficients, stride, code);
    UNROLL for (int i = 0; i < 4; i++) slope.at[i] = output.at[i] > 0 ? slope.at[i] : 0;
    return slope;
}

// Writes [channel][slab] pairs (Σx, Σx·a), where a is the code and x is from `tensor`, taken back
// through the ReLU if `relu`. A block takes one slab of sites and up to THREADS quads.
KERNEL channel_sums(
    double2* __restrict__ partials, unsigned slabs, unsigned slab_sites,
    const float* __restrict__ tensor, const float* __restrict__ codes,
    unsigned sites, unsigned stride, const float* __restrict__ coefficients, unsigned relu
) {
    __shared__ float2 found[4 * THREADS];
    const unsigned across = min(stride / 4, (unsigned)THREADS), down = THREADS / across;
    const unsigned slab = blockIdx.x % slabs, first_channel = blockIdx.x / slabs * 4 * THREADS;
    const unsigned row = threadIdx.x / across, channel = first_channel + threadIdx.x % across * 4;
    const unsigned start = slab * slab_sites, end = start + min(slab_sites, sites - start);

    Quad sum = {}, product = {};
    if (row < down && channel < stride) {
        _Pragma("unroll 4") for (unsigned site = start + row; site < end; site += down) {
            const size_t at = (size_t)site * stride + channel;
            const Quad code = load_quad(codes + at);
            Quad value = load_quad(tensor + at);
            if (relu) value = through_relu(coefficients + channel, stride, value, code);
            UNROLL for (int i = 0; i < 4; i++) {
                sum.at[i] += value.at[i];
                product.at[i] = fmaf(value.at[i], code.at[i], product.at[i]);
            }
        }
    }
    UNROLL for (int i = 0; i < 4; i++)
        found[4 * threadIdx.x + i] = make_float2(sum.at[i], product.at[i]);
    __syncthreads();
    for (unsigned own = threadIdx.x; own < 4 * across && first_channel + own < stride;
         own += THREADS) {
        double2 total = {};
        for (unsigned other = 0; other < down; other++) {
            total.x += found[other * 4 * across + own].x;
            total.y += found[other * 4 * across + own].y;
        }
        partials[(size_t)(first_channel + own) * slabs + slab] = total;
    }
}

// The sums of the block's channel, in every thread.
DEVICE double2 channel_total(const double2* partials, unsigned slabs) {
    double2 total = {};
    _Pragma("unroll 4") for (unsigned slab = threadIdx.x; slab < slabs; slab += THREADS) {
        const double2 partial = partials[(size_t)blockIdx.x * slabs + slab];
        total.x += partial.x, total.y += partial.y;
    }
    return make_double2(block_sum(total.x), block_sum(total.y));
}

// One block for each channel. With no slabs it takes the running statistics, and if not `normed` it
// gives the identity. The backward coefficients are those of fixed statistics.
KERNEL norm_coefficients(
    float* __restrict__ coefficients, unsigned stride, unsigned channels, unsigned normed,
    const double2* __restrict__ partials, unsigned slabs, unsigned sites,
    const float* __restrict__ norm, float* __restrict__ running,
    const Step* step, const Status* status
) {
    const unsigned channel = blockIdx.x;
    const double2 total = channel_total(partials, slabs);
    if (threadIdx.x > 0) return;
    double mean = 0, variance = 0, factor = channel < channels, offset = 0;
    if (normed && channel < channels) {
        mean = running[channel], variance = running[channels + channel];
        if (slabs > 0) {
            const double old_mean = mean, old_variance = variance;
            mean = total.x / sites, variance = total.y / sites - mean * mean;
            if (variance < 0) variance = 0;
            if (!status->unconverged) {
                running[channel] = old_mean + step->statistics_share * (mean - old_mean);
                running[channels + channel] =
                    old_variance + step->statistics_share * (variance - old_variance);
            }
        }
        factor = norm[channel] / sqrt(variance + VARIANCE_EPSILON);
        offset = norm[channels + channel] - factor * mean;
    }
    float* own = coefficients + channel;
    own[FACTOR * stride] = factor, own[OFFSET * stride] = offset;
    own[MEAN * stride] = mean, own[VARIANCE * stride] = variance;
    own[BY_SLOPE * stride] = factor, own[BY_CODE * stride] = 0, own[CONSTANT * stride] = 0;
}

// One block for each real channel: the gradient of its scale and shift, and the backward
// coefficients that allow for the batch's own statistics.
KERNEL norm_gradient(
    float* __restrict__ coefficients, unsigned stride, unsigned channels,
    const double2* __restrict__ partials, unsigned slabs, unsigned sites,
    float* __restrict__ gradient
) {
    const double2 total = channel_total(partials, slabs);
    if (threadIdx.x > 0) return;
    float* own = coefficients + blockIdx.x;
    const double mean = own[MEAN * stride], factor = own[FACTOR * stride];
    const double spread = sqrt((double)own[VARIANCE * stride] + VARIANCE_EPSILON);
    const double along = (total.y - mean * total.x) / spread;
    const double by_code = -factor * along / (sites * spread);
    gradient[blockIdx.x] = along, gradient[channels + blockIdx.x] = total.x;
    own[BY_CODE * stride] = by_code;
    own[CONSTANT * stride] = -factor * total.x / sites - by_code * mean;
}

KERNEL normalise(
    float* __restrict__ output, const float* __restrict__ codes, size_t size, unsigned stride,
    const float* __restrict__ coefficients, unsigned relu
) {
    const size_t at = 4 * thread_index();
    if (at >= size) return;
    Quad value = affine(coefficients + at % stride, stride, load_quad(codes + at));
    UNROLL for (int i = 0; i < 4; i++)
        value.at[i] = relu && value.at[i] < 0 ? 0 : operand(value.at[i]);
    store_quad(output + at, value);
}

// A convolution layer's whole adjoint.
KERNEL normalise_backward(
    float* __restrict__ slopes, const float* __restrict__ codes, size_t size, unsigned stride,
    const float* __restrict__ coefficients
) {
    const size_t at = 4 * thread_index();
    if (at >= size) return;
    const float* own = coefficients + at % stride;
    const Quad code = load_quad(codes + at);
    Quad slope =
        code_gradient(own, stride, through_relu(own, stride, load_quad(slopes + at), code), code);
    UNROLL for (int i = 0; i < 4; i++) slope.at[i] = operand(slope.at[i]);
    store_quad(slopes + at, slope);
}
