// Ways into and out of a tensor's padded rows.

// A `Warp` of the host. Each pair is a row, then a column.
struct ImageWarp {
    float shift[2], matrix[2][2];
    unsigned hole_start[2], hole_end[2];
};

DEVICE float warped(
    const float* image, const ImageWarp& warp, const unsigned (&sides)[2],
    unsigned channels, unsigned position
) {
    const unsigned place[2] = {position / sides[1], position % sides[1]};
    const float middle[2] = {(sides[0] - 1) / 2.0f, (sides[1] - 1) / 2.0f};
    bool in_hole = true;
    unsigned near[2][2];
    float beyond[2];
    UNROLL for (int axis = 0; axis < 2; axis++) {
        in_hole &= warp.hole_start[axis] <= place[axis] && place[axis] < warp.hole_end[axis];
        float from = middle[axis] + warp.shift[axis];
        UNROLL for (int i = 0; i < 2; i++) from += warp.matrix[axis][i] * (place[i] - middle[i]);
        from = fminf(fmaxf(from, 0), 2 * middle[axis]);
        near[axis][0] = min((unsigned)from, sides[axis] - 1);
        near[axis][1] = min(near[axis][0] + 1, sides[axis] - 1);
        beyond[axis] = from - near[axis][0];
    }
    if (in_hole) return 0;
    float value = 0;
    UNROLL for (int y = 0; y < 2; y++) {
        UNROLL for (int x = 0; x < 2; x++) {
            const float weight = (y ? beyond[0] : 1 - beyond[0]) * (x ? beyond[1] : 1 - beyond[1]);
            value += weight * image[(near[0][y] * sides[1] + near[1][x]) * channels];
        }
    }
    return value;
}

// Makes the first layer's input, one quad a thread. There may be no warps, and no offsets.
KERNEL load_samples(
    float* __restrict__ tensor, size_t size, unsigned stride, const float* __restrict__ samples,
    unsigned height, unsigned width, unsigned channels,
    const ImageWarp* __restrict__ warps, unsigned warp_count,
    const float* __restrict__ offsets, unsigned offset_count
) {
    const size_t at = 4 * thread_index(), image_size = (size_t)height * width * channels;
    if (at >= size) return;
    const unsigned site = at / stride, sides[2] = {height, width};
    const unsigned sample = site / (height * width), position = site % (height * width);
    Quad pixel = {};
    UNROLL for (int i = 0; i < 4; i++) {
        const unsigned channel = at % stride + i;
        if (channel >= channels) continue;
        const float* image = samples + sample * image_size + channel;
        float value = sample < warp_count ? warped(image, warps[sample], sides, channels, position)
                                          : image[position * channels];
        if (offset_count > 0)
            value += offsets[sample % offset_count * image_size + position * channels + channel];
        pixel.at[i] = operand(value);
    }
    store_quad(tensor + at, pixel);
}

// The mean of each `pooled` sites, without the spare channels. One thread for each mean.
KERNEL pool(
    float* __restrict__ means, size_t size, unsigned channels,
    const float* __restrict__ tensor, unsigned stride, unsigned pooled
) {
    const size_t at = thread_index();
    if (at >= size) return;
    const float* first = tensor + at / channels * pooled * stride + at % channels;
    float sum = 0;
    _Pragma("unroll 8") for (unsigned site = 0; site < pooled; site++)
        sum += first[(size_t)site * stride];
    means[at] = sum / pooled;
}

// The transpose of `pool`. One thread for each value of the tensor.
KERNEL unpool(
    float* __restrict__ tensor, size_t size, unsigned stride,
    const float* __restrict__ means, unsigned channels, unsigned pooled
) {
    const size_t at = thread_index(), channel = at % stride;
    if (at < size)
        tensor[at] =
            channel < channels ? means[at / stride / pooled * channels + channel] / pooled : 0;
}

// Takes the reconstruction term's share of the codes from B, one quad a thread.
KERNEL subtract_codes(
    float* __restrict__ slopes, const float* __restrict__ codes, size_t size,
    float per_entry, const Step* step
) {
    const size_t at = 4 * thread_index();
    if (at >= size) return;
    const Quad code = load_quad(codes + at);
    Quad slope = load_quad(slopes + at);
    UNROLL for (int i = 0; i < 4; i++)
        slope.at[i] = operand(slope.at[i] - step->reconstruction * per_entry * code.at[i]);
    store_quad(slopes + at, slope);
}
