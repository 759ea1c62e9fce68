// In each turn, a work-item stores the operand of another one, and then fetches its own from
// wherever that was stored. Both the partners and the places are permutations that change with
// every turn, so no two work-items ever store to one place.

kernel void full_width_scatter(PARAMETERS(uint))
{
    volatile local uint local_places[PLACES];
    volatile global uint *global_places = scratch + get_group_id(0) * PLACES;
    BEGIN(2)
    FOR_EACH_ROW {
        const uint shuffle = scramble(salt + turn);
        const uint partner = lane ^ (shuffle >> 22 & ((uint)get_local_size(0) - 1));
        const uint stride = shuffle | 1, offset = shuffle >> 11;
        const uint to = (partner * stride + offset) % PLACES;
        const uint from = (lane * stride + offset) % PLACES;
        local_places[to] = table[ROW_OF(partner)];
        global_places[to] = table[table_rows + ROW_OF(partner)];
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
        FOLD32(0, local_places[from]);
        FOLD32(1, global_places[from]);
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    }
    END(2)
}
