// C = A B, for square matrices. A work-group of any size works out one tile of C, from tiles of A
// and B that its work-items fetch together into local memory.

#define FOR_EACH_CELL(cell)                                                                        \
    for (uint cell = get_local_id(0); cell < TILE * TILE; cell += get_local_size(0))

kernel void matrix(global float *c, global const float *a, global const float *b, uint side)
{
    local float a_tile[TILE * TILE], b_tile[TILE * TILE], c_tile[TILE * TILE];
    const uint tiles = side / TILE, group = get_group_id(0);
    const uint top = group / tiles * TILE, left = group % tiles * TILE;

    FOR_EACH_CELL(cell)
        c_tile[cell] = 0;

    for (uint depth = 0; depth < side; depth += TILE) {
        FOR_EACH_CELL(cell) {
            a_tile[cell] = a[(top + cell / TILE) * side + depth + cell % TILE];
            b_tile[cell] = b[(depth + cell / TILE) * side + left + cell % TILE];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        FOR_EACH_CELL(cell) {
            float sum = c_tile[cell];
            for (uint k = 0; k < TILE; k++)
                sum += a_tile[cell / TILE * TILE + k] * b_tile[k * TILE + cell % TILE];
            c_tile[cell] = sum;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }

    FOR_EACH_CELL(cell)
        c[(top + cell / TILE) * side + left + cell % TILE] = c_tile[cell];
}
