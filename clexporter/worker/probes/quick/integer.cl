// Multiply-adds modulo 2^32. A step can be undone, so two different states never become one and
// a wrong bit is carried to the end.

#include "runtime/units.cl"

#define STEPS (MULTIPLY_ADDS_PER_ROUND / 2)

kernel void integer(global VECTOR *state, uint first_round, uint end_round, uint a, uint b,
                    global uint *trace)
{
    trace_start(trace);
    const uint items = get_global_size(0);
    global VECTOR *xs = state + get_global_id(0);
    global VECTOR *ys = xs + CHAINS * items;
    VECTOR x[CHAINS], y[CHAINS];

#pragma unroll
    for (int c = 0; c < CHAINS; c++) {
        x[c] = xs[c * items];
        y[c] = ys[c * items];
    }

#pragma unroll 1
    for (uint round_ = first_round; round_ != end_round; round_++) {
#pragma unroll
        for (int step_ = 0; step_ < STEPS; step_++) {
#pragma unroll
            for (int c = 0; c < CHAINS; c++) {
                x[c] += y[c] * a;
                y[c] += x[c] * b;
            }
        }
    }

#pragma unroll
    for (int c = 0; c < CHAINS; c++) {
        xs[c * items] = x[c];
        ys[c * items] = y[c];
    }
    trace_end(trace);
}
