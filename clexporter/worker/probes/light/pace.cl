// Chains of fp32 multiply-adds that time themselves by their unit's own cycle counter. A job's
// time slices and a job's clock speed do not show in that count. NVIDIA only: it is inline PTX.
//
// The operands are small whole numbers, so the host knows every sum exactly.

#include "runtime/units.cl"

uint clock_cycles(void)
{
    ulong cycles;
    asm volatile("mov.u64 %0, %%clock64;" : "=l"(cycles));
    return (uint)cycles;
}

kernel void pace(global float *sums, global uint *cycles_taken, float factor, float salt,
                 uint passes, global uint *trace)
{
    const float other_factor = get_local_id(0) % 7 + 1;
    float chains[CHAINS];
#pragma unroll
    for (int i = 0; i < CHAINS; i++)
        chains[i] = salt + i;

    trace_start(trace);
    // The first round loads the code into the unit's cache. Another may be cut by a time slice.
#pragma unroll 1
    for (uint round_ = 0; round_ < ROUNDS; round_++) {
        barrier(CLK_LOCAL_MEM_FENCE);
        const uint start = get_local_id(0) == 0 ? clock_cycles() : 0;
#pragma unroll 1
        for (uint pass = 0; pass < passes; pass++) {
#pragma unroll
            for (int i = 0; i < STEPS * CHAINS; i++)
                chains[i % CHAINS] = fma(factor, other_factor, chains[i % CHAINS]);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        if (get_local_id(0) == 0) {
            cycles_taken[2 * (ROUNDS * get_group_id(0) + round_)] = start;
            cycles_taken[2 * (ROUNDS * get_group_id(0) + round_) + 1] = clock_cycles();
        }
    }
    trace_end(trace);

    float sum = 0;
#pragma unroll
    for (int i = 0; i < CHAINS; i++)
        sum += chains[i];
    sums[get_global_id(0)] = sum;
}
