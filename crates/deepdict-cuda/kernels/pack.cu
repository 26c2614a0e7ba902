// Rearranges atoms and Gram matrices in the order that the lanes of a warp read them.

// One thread for each quad of [tile][input groups by `depth`][tap][depth][tile's groups][2][lane].
//
// Lane 4g + t gets outputs 2g and 2g + 1, and in half h inputs 4t + 2h and 4t + 2h + 1, so that
// `correlate` reads and writes neighbouring channels together. The steps say how far apart outputs,
// taps and inputs lie in `atoms`, which serves the transpose too.
KERNEL pack_filters(
    float* __restrict__ filters, size_t size, unsigned tile_groups, unsigned depth,
    const float* __restrict__ atoms, unsigned outputs, unsigned taps, unsigned inputs,
    size_t output_step, size_t tap_step, size_t input_step
) {
    const size_t index = thread_index();
    if (4 * index >= size) return;
    const unsigned lane = lane_index(), chunks = (inputs + GROUP - 1) / GROUP / depth;
    const unsigned piece = index / 64, turn = piece / tile_groups / depth, tap = turn % taps;
    const unsigned output_group = turn / taps / chunks * tile_groups + piece % tile_groups;
    const unsigned input_group = turn / taps % chunks * depth + piece / tile_groups % depth;
    const size_t output = output_group * GROUP + lane / 4 * 2;
    const size_t input = input_group * GROUP + lane % 4 * 4 + index / 32 % 2 * 2;
    Quad packed = {};
    UNROLL for (int i = 0; i < 4; i++) {
        const size_t row = output + i % 2, column = input + i / 2;
        if (row < outputs && column < inputs)
            packed.at[i] = operand(atoms[row * output_step + tap * tap_step + column * input_step]);
    }
    store_quad(filters + 4 * index, packed);
}

DEVICE float atom_scale(const float* gram, unsigned atoms, float ridge, unsigned atom) {
    const float diagonal = atom < atoms ? gram[(size_t)atom * atoms + atom] + ridge : 0;
    return diagonal > 0 ? 1 / sqrtf(diagonal) : 0;
}

// One thread for each word of [group][other group][lane][half][other half], as `solve` reads them.
//
// Scaling both sides by the root of the diagonal keeps the coupling symmetric when it is rounded.
KERNEL pack_coupling(
    unsigned* __restrict__ coupling, float* __restrict__ scales,
    const float* __restrict__ gram, unsigned atoms, float ridge
) {
    const unsigned index = thread_index(), groups = (atoms + GROUP - 1) / GROUP;
    const unsigned piece = index / 128, g = index / 16 % 8, t = index / 4 % 4;
    if (piece >= groups * groups) return;
    if (index < groups * GROUP) scales[index] = atom_scale(gram, atoms, ridge, index);
    const unsigned atom = piece / groups * GROUP + g / 2 * 4 + index / 2 % 2 * 2 + g % 2;
    float pair[2] = {};
    UNROLL for (int i = 0; i < 2; i++) {
        const unsigned other = piece % groups * GROUP + 4 * t + index % 2 * 2 + i;
        if (atom >= atoms || other >= atoms || other == atom) continue;
        float scale = atom_scale(gram, atoms, ridge, atom) * atom_scale(gram, atoms, ridge, other);
        pair[i] = -gram[atom * atoms + other] * scale;
    }
    coupling[index] = pack_halves(pair[0], pair[1]);
}
