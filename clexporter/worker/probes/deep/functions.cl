// Every work-group works out the same table: each function of functions.py on its own row of
// arguments. EACH_FUNCTION is a ROW for each of them.

#define ROW(row, expression)                                                                       \
    {                                                                                              \
        const float2 pair = arguments[row * COLUMNS + column];                                     \
        const float x = pair.x, y = pair.y;                                                        \
        table[row * COLUMNS + column] = expression;                                                \
    }

kernel void functions(global float *tables, global const float2 *arguments)
{
    global float *table = tables + get_group_id(0) * ROWS * COLUMNS;
    for (uint column = get_local_id(0); column < COLUMNS; column += get_local_size(0)) {
        EACH_FUNCTION
    }
}
