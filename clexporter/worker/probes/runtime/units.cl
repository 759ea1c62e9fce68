// Lets a work-group record on which compute unit it ran, and from when until when. Only NVIDIA's
// inline PTX can ask that, so elsewhere these do nothing.

#if TRACE_UNITS
uint clock_nanoseconds(void)
{
    ulong nanoseconds;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(nanoseconds));
    return (uint)nanoseconds;
}

void trace_start(global uint *trace)
{
    if (get_local_id(0) == 0) {
        uint unit;
        asm volatile("mov.u32 %0, %%smid;" : "=r"(unit));
        trace[3 * get_group_id(0)] = unit;
        trace[3 * get_group_id(0) + 1] = clock_nanoseconds();
    }
}

void trace_end(global uint *trace)
{
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) == 0)
        trace[3 * get_group_id(0) + 2] = clock_nanoseconds();
}
#else
#define trace_start(trace)
#define trace_end(trace)
#endif
