/* Time: a slow device, and timers that lie. */
#include "simulator.h"

#include <time.h>
#include <unistd.h>

static double seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec + now.tv_nsec / 1e9;
}

/* Spins for the last stretch, because a sleep overshoots by more than a short kernel lasts. */
static void linger(double duration)
{
    const double spin = 500e-6, deadline = seconds() + duration;
    if (duration > spin)
        usleep((duration - spin) * 1e6);
    while (seconds() < deadline)
        continue;
}

static cl_ulong timestamp(cl_event event, cl_profiling_info query)
{
    cl_ulong time = 0;
    pocl->clGetEventProfilingInfo(event, query, sizeof time, &time, NULL);
    return time;
}

/* The nanoseconds that a slow device adds to a finished command. */
static cl_ulong delay(cl_event event, const struct faults *faults)
{
    if (!faults->slow)
        return 0;
    cl_ulong start = timestamp(event, CL_PROFILING_COMMAND_START);
    return (timestamp(event, CL_PROFILING_COMMAND_END) - start) * (faults->slow - 1);
}

cl_int conclude(cl_command_queue queue, cl_int status, cl_event event, cl_event *event_out)
{
    if (status)
        return status;
    cl_device_id device = device_of(queue);
    if (device->faults.slow) {
        pocl->clWaitForEvents(1, &event);
        linger(delay(event, &device->faults) / 1e9);
    }
    if (event_out)
        *event_out = adopt(event, device);
    else
        pocl->clReleaseEvent(event);
    return CL_SUCCESS;
}

static cl_int get_profiling_info(cl_event event, cl_profiling_info query, size_t room, void *out,
                                 size_t *size_out)
{
    const struct faults *faults = &device_of(event)->faults;
    if (names(faults->timer, "error"))
        return CL_PROFILING_INFO_NOT_AVAILABLE;
    cl_ulong time;
    cl_int status = pocl->clGetEventProfilingInfo(event, query, sizeof time, &time, NULL);
    if (status)
        return status;

    if (query == CL_PROFILING_COMMAND_END || query == CL_PROFILING_COMMAND_COMPLETE)
        time += delay(event, faults);
    if (names(faults->timer, "zero"))
        time = 0;
    else if (names(faults->timer, "backwards"))
        time = CL_LONG_MAX - time;
    else if (faults->timer_ppm)
        time = (unsigned __int128)time * faults->timer_ppm / 1000000;
    return serve(&time, sizeof time, room, out, size_out);
}

void override_events(cl_icd_dispatch *table)
{
    table->clGetEventProfilingInfo = get_profiling_info;
}
