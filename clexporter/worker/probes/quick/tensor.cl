// Matrix multiply-adds on NVIDIA's tensor cores: fp16 inputs, fp32 sums, all whole numbers.
//
// A round adds A[i] * B[i % 2] for six matrices A. Those that share a B nearly cancel, so the sums
// stay exact, yet no product repeats another, so an error does not cancel. After each pass a
// work-item folds all of its sums into a checksum. Every team of 128 work-items does the same work.
//
// The host defines MULTIPLY(sums, a, b) for the instruction, and lays out the fragments for it.

#include "runtime/units.cl"

#define TEAM 128
#define B_WORDS (TILES * B_REGISTERS * 32)
#define SUMS (TILES * SUM_REGISTERS)
// It can be undone, so one wrong word always shows.
#define FOLD(checksum, word) (rotate(checksum, 5u) * MULTIPLIER + (word))

__attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1)))
kernel void tensor(global uint *checksums, global const uint *fragments, uint passes, uint salt,
                   global uint *trace)
{
    trace_start(trace);
    const uint member = get_local_id(0) % TEAM;
    global const uint *b_fragments = fragments + 6 * A_REGISTERS * TEAM;

    uint a[6][A_REGISTERS];
#pragma unroll
    for (int i = 0; i < 6 * A_REGISTERS; i++)
        a[i / A_REGISTERS][i % A_REGISTERS] = fragments[i * TEAM + member];

#if WARPGROUP
    // wgmma reads B from local memory, through a descriptor: its address, then the distances
    // between its 8x8 blocks along K and along N, all in units of 16 bytes.
    local uint tiles[2 * B_WORDS] __attribute__((aligned(128)));
    for (uint i = get_local_id(0); i < 2 * B_WORDS; i += GROUP_SIZE)
        tiles[i] = b_fragments[i];
    asm volatile(LATER "fence.proxy.async;\n" ::: "memory");
    barrier(CLK_LOCAL_MEM_FENCE);
    ulong b[2];
    for (int i = 0; i < 2; i++)
        b[i] = ((ulong)(tiles + i * B_WORDS) & 0x3FFFF) >> 4 | 8ul << 16 | 16ul << 32;
#else
    uint b[2][TILES * B_REGISTERS];
#pragma unroll
    for (int i = 0; i < 2 * TILES * B_REGISTERS; i++)
        b[i / (TILES * B_REGISTERS)][i % (TILES * B_REGISTERS)] = b_fragments[i * 32 + member % 32];
#endif

    uint checksum = salt;
#pragma unroll 1
    for (uint pass = 0; pass < passes; pass++) {
        float sums[SUMS];
#pragma unroll
        for (int i = 0; i < SUMS; i++)
            sums[i] = 0;

        BEGIN(sums);
#pragma unroll 1
        for (uint round_ = 0; round_ < ROUNDS; round_++) {
#pragma unroll
            for (int i = 0; i < 6; i++) {
                MULTIPLY(sums, a[i], b[i % 2]);
            }
        }
        END(sums);

        uint folded = 0;
#pragma unroll
        for (int i = 0; i < SUMS; i++)
            folded = FOLD(folded, as_uint(sums[i] + 0.0f)); // adding 0 turns -0 into 0
        checksum = FOLD(checksum, folded);
    }
    checksums[get_global_id(0)] = checksum;
    trace_end(trace);
}
