// Streams through a region in which word n holds n * STRIDE + seed. Every word differs from every
// other, so a wrong address shows as surely as a wrong bit.
//
// `first` is where the region starts in the buffer, and each work-item handles `depth` vectors.

// A group takes one run of addresses, and neighbouring work-items take neighbouring vectors.
#define STEP ((uint)get_local_size(0))
#define START(depth) ((uint)get_group_id(0) * STEP * (depth) + (uint)get_local_id(0))
#define PATTERN(vector, seed) (((uint4)(4u * (vector)) + (uint4)(0, 1, 2, 3)) * STRIDE + (seed))

kernel void memory_write(global uint4 *buffer, uint first, uint depth, uint seed)
{
    uint at = START(depth);
#pragma unroll 4
    for (uint i = 0; i < depth; i++, at += STEP)
        buffer[first + at] = PATTERN(at, seed);
}

kernel void memory_copy(global uint4 *buffer, uint first, uint depth, uint target)
{
    uint at = START(depth);
#pragma unroll 4
    for (uint i = 0; i < depth; i++, at += STEP)
        buffer[target + at] = buffer[first + at];
}

// Reports the bits that differ from the pattern, and the sum of all words, which lets the host
// check this checker. `salt` keeps an earlier launch's report from passing for this one's.
kernel void memory_read(global uint2 *reports, global const uint4 *buffer, uint first, uint depth,
                        uint seed, uint salt)
{
    uint at = START(depth);
    uint4 sum = 0, wrong = 0;
#pragma unroll 4
    for (uint i = 0; i < depth; i++, at += STEP) {
        const uint4 words = buffer[first + at];
        sum += words;
        wrong |= words ^ PATTERN(at, seed);
    }
    reports[get_global_id(0)] = (uint2)(salt + sum.x + sum.y + sum.z + sum.w,
                                        wrong.x | wrong.y | wrong.z | wrong.w);
}
