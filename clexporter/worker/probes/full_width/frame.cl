// What the full-width kernels share. checksum.py is the host's side of it.
//
// Every work-item works through the same rows of a table of operands, and keeps a checksum for each
// 32-bit word of a row's results. Each starts at another row, so that no compiler can move the
// work from the lanes to a scalar unit. A checksum is a sum, so the order does not matter.

#include "runtime/units.cl"

#define PARAMETERS(WORD)                                                                           \
    global uint *group_sums, global uint *lane_sums, global uint *scratch,                         \
        global const WORD *table, uint table_rows, uint first, uint rows, uint salt,               \
        global uint *trace

#define BEGIN(columns)                                                                             \
    local uint totals[columns];                                                                    \
    uint sums[columns];                                                                            \
    const uint lane = get_local_id(0);                                                             \
    trace_start(trace);                                                                            \
    if (lane == 0)                                                                                 \
        for (uint column = 0; column < columns; column++)                                          \
            totals[column] = 0;                                                                    \
    _Pragma("unroll") for (uint column = 0; column < columns; column++)                            \
        sums[column] = salt;

// Both numbers of rows are powers of two.
#define ROW_OF(lane) ((first + ((turn + (lane)) & (rows - 1))) & (table_rows - 1))
#define FOR_EACH_ROW                                                                               \
    _Pragma("unroll 1") for (uint turn = 0, row = ROW_OF(lane); turn < rows;                       \
                             turn++, row = ROW_OF(lane))
#define OPERAND(index) table[index * table_rows + row]

#define FOLD32(column, bits) sums[column] += scramble((uint)(bits) ^ row * ROW_KEY)
#define FOLD64(column, bits)                                                                       \
    {                                                                                              \
        const ulong both = bits;                                                                   \
        FOLD32(column, both);                                                                      \
        FOLD32(column + 1, both >> 32);                                                            \
    }

// The host reads the lanes' own checksums only after a wrong total.
#define END(columns)                                                                               \
    barrier(CLK_LOCAL_MEM_FENCE);                                                                  \
    _Pragma("unroll") for (uint column = 0; column < columns; column++) {                          \
        lane_sums[(get_group_id(0) * columns + column) * get_local_size(0) + lane] = sums[column]; \
        atomic_add(&totals[column], scramble(sums[column] + lane));                                \
    }                                                                                              \
    barrier(CLK_LOCAL_MEM_FENCE);                                                                  \
    if (lane == 0)                                                                                 \
        for (uint column = 0; column < columns; column++)                                          \
            group_sums[get_group_id(0) * columns + column] = totals[column];                       \
    trace_end(trace);

// It can be undone, so one wrong result always changes a sum. It is far from linear, so the same
// wrong bit in two results does not cancel.
uint scramble(uint x)
{
    x = (x ^ x >> 16) * FIRST_FACTOR;
    x = (x ^ x >> 15) * SECOND_FACTOR;
    return x ^ x >> 16;
}
