// Each work-group fills its local memory, and each word is read back by another work-item, which
// leaves its complement to be read in turn. A work-item reports the sum of the words that it wrote
// and got back, and the bits that were wrong.

kernel void local_memory(global uint2 *reports, local uint *memory, uint words, uint seed)
{
    const uint own = get_local_id(0), items = get_local_size(0);
    uint sum = 0, wrong = 0;

    for (uint round_ = 0; round_ < ROUNDS; round_++) {
        const uint start = seed + ((uint)get_group_id(0) * ROUNDS + round_) * words * STRIDE;
        for (uint at = own; at < words; at += items)
            memory[at] = start + at * STRIDE;
        barrier(CLK_LOCAL_MEM_FENCE);

        for (uint at = items - 1 - own; at < words; at += items) {
            const uint found = memory[at];
            wrong |= found ^ (start + at * STRIDE);
            memory[at] = ~found;
        }
        barrier(CLK_LOCAL_MEM_FENCE);

        for (uint at = own; at < words; at += items) {
            const uint found = ~memory[at];
            wrong |= found ^ (start + at * STRIDE);
            sum += found;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    reports[get_global_id(0)] = (uint2)(sum, wrong);
}
