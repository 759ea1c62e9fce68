// Multiply-adds on whole numbers, so that nothing is ever rounded.
//
// A step adds u*p, u*q and u*r to a sum, where p + q + r = 0, and mirrors u within its power of
// two. The sum and u each keep their exponent throughout, so a wrong bit, even the lowest, is
// carried to the end. The last step of a round misses zero by u: that counts the rounds. The
// direction of the count turns before the sum could leave its range.

#include "runtime/units.cl"

#if BITS == 64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#define ARGUMENT double
#else
#define ARGUMENT float // a kernel cannot take a half
#endif
#if BITS == 16
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#endif

// Not mad(), which OpenCL allows to give any value in most types, and not fma(), which a device
// without it emulates. This is exact whether or not the compiler fuses it.
#pragma OPENCL FP_CONTRACT ON
#define MULTIPLY_ADD(a, b, c) ((a) * (b) + (c))

#define STEPS (MULTIPLY_ADDS_PER_ROUND / 4)
#define SPLAT(value) ((VECTOR)((SCALAR)(value)))

// Even the -1 is an argument, so that the compiler can simplify nothing.
kernel void floating(global VECTOR *state, uint first_round, uint end_round, uint turn_bit,
                     ARGUMENT p, ARGUMENT q, ARGUMENT r, ARGUMENT r_up, ARGUMENT r_down,
                     ARGUMENT minus_one, ARGUMENT mirror, global uint *trace)
{
    trace_start(trace);
    const uint items = get_global_size(0);
    global VECTOR *sums = state + get_global_id(0);
    global VECTOR *factors = sums + CHAINS * items;
    VECTOR sum[CHAINS], u[CHAINS];

#pragma unroll
    for (int c = 0; c < CHAINS; c++) {
        sum[c] = sums[c * items];
        u[c] = factors[c * items];
    }

#pragma unroll 1
    for (uint round_ = first_round; round_ != end_round; round_++) {
        const ARGUMENT r_last = (round_ & turn_bit) ? r_down : r_up;
#pragma unroll
        for (int step_ = 1; step_ <= STEPS; step_++) {
#pragma unroll
            for (int c = 0; c < CHAINS; c++) {
                sum[c] = MULTIPLY_ADD(u[c], SPLAT(p), sum[c]);
                sum[c] = MULTIPLY_ADD(u[c], SPLAT(q), sum[c]);
                sum[c] = MULTIPLY_ADD(u[c], SPLAT(step_ == STEPS ? r_last : r), sum[c]);
                u[c] = MULTIPLY_ADD(u[c], SPLAT(minus_one), SPLAT(mirror));
            }
        }
    }

#pragma unroll
    for (int c = 0; c < CHAINS; c++) {
        sums[c * items] = sum[c];
        factors[c * items] = u[c];
    }
    trace_end(trace);
}
