// A team of work-items contends for one row of cells, a cell for each atomic operation. The members
// of a team are as far apart as they can be: in different work-groups, or different warps of one.

#define CONTEND(cells, slot, member)                                                               \
    {                                                                                              \
        const uint operand = operands[slot];                                                       \
        atomic_add(cells + AT_ADD, operand);                                                       \
        atomic_sub(cells + AT_SUB, operand);                                                       \
        atomic_xor(cells + AT_XOR, operand);                                                       \
        atomic_min(cells + AT_MIN, operand);                                                       \
        atomic_max(cells + AT_MAX, operand);                                                       \
        atomic_or(cells + AT_OR, 1u << member);                                                    \
        atomic_and(cells + AT_AND, ~(1u << member));                                               \
        atomic_dec(cells + AT_DEC);                                                                \
        returned[3 * slot] = atomic_inc(cells + AT_INC);                                           \
        returned[3 * slot + 1] = atomic_xchg(cells + AT_XCHG, operand);                            \
        returned[3 * slot + 2] = atomic_cmpxchg(cells + AT_CMPXCHG, 0, operand);                   \
    }

kernel void atomics_global(global uint *rows, global uint *returned, global const uint *operands,
                           uint members)
{
    const uint teams = get_global_size(0) / members;
    const uint team = get_global_id(0) % teams, member = get_global_id(0) / teams;
    const uint slot = team * members + member;
    global uint *row = rows + team * CELLS;
    CONTEND(row, slot, member)
}

kernel void atomics_local(global uint *rows, global uint *returned, global const uint *operands,
                          uint members, local uint *group_rows)
{
    const uint teams = get_local_size(0) / members, first_team = get_group_id(0) * teams;
    const uint team = get_local_id(0) % teams, member = get_local_id(0) / teams;
    const uint slot = (first_team + team) * members + member;
    local uint *row = group_rows + team * CELLS;

    for (uint at = get_local_id(0); at < teams * CELLS; at += get_local_size(0))
        group_rows[at] = rows[first_team * CELLS + at];
    barrier(CLK_LOCAL_MEM_FENCE);
    CONTEND(row, slot, member)
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint at = get_local_id(0); at < teams * CELLS; at += get_local_size(0))
        rows[first_team * CELLS + at] = group_rows[at];
}
