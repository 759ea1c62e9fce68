// Streams through a region in which word n holds n * STRIDE + seed. Every word differs from every
// other, so a wrong address shows as surely as a wrong bit.
//
// A work-group handles one block. The region starts at block `first` of the buffer and has `blocks`
// of them; a launch with more groups than that goes round it again.

#define BLOCK_START ((uint)get_group_id(0) % blocks * BLOCK_VECTORS + (uint)get_local_id(0))
#define FOR_EACH_VECTOR(at)                                                                        \
    for (uint left = BLOCK_VECTORS / (uint)get_local_size(0), at = BLOCK_START; left;              \
         left--, at += (uint)get_local_size(0))
#define PATTERN(vector, seed) (((uint4)(4u * (vector)) + (uint4)(0, 1, 2, 3)) * STRIDE + (seed))

kernel void memory_write(global uint4 *buffer, uint first, uint blocks, uint seed)
{
    global uint4 *region = buffer + first * BLOCK_VECTORS;
#pragma unroll 4
    FOR_EACH_VECTOR(at)
        region[at] = PATTERN(at, seed);
}

void copy_block(global const uint4 *restrict source, global uint4 *restrict target, uint blocks)
{
#pragma unroll 4
    FOR_EACH_VECTOR(at)
        target[at] = source[at];
}

kernel void memory_copy(global uint4 *buffer, uint first, uint blocks, uint target)
{
    copy_block(buffer + first * BLOCK_VECTORS, buffer + target * BLOCK_VECTORS, blocks);
}

// Reports the bits that differ from the pattern, and the sum of all words, which lets the host
// check this checker. `salt` keeps an earlier launch's report from passing for this one's.
kernel void memory_read(global uint2 *reports, global const uint4 *buffer, uint first, uint blocks,
                        uint seed, uint salt)
{
    local uint group_sum, group_wrong;
    if (get_local_id(0) == 0) {
        group_sum = salt;
        group_wrong = 0;
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    global const uint4 *region = buffer + first * BLOCK_VECTORS;
    uint4 sum = 0, wrong = 0;
#pragma unroll 4
    FOR_EACH_VECTOR(at) {
        const uint4 words = region[at];
        sum += words;
        wrong |= words ^ PATTERN(at, seed);
    }

    atomic_add(&group_sum, sum.x + sum.y + sum.z + sum.w);
    atomic_or(&group_wrong, wrong.x | wrong.y | wrong.z | wrong.w);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) == 0)
        reports[get_group_id(0)] = (uint2)(group_sum, group_wrong);
}
