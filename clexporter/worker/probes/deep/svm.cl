// The shared memory is each kernel's last argument. POINTER is an integer as wide as the host's
// pointers, since OpenCL C 1.1 cannot take a pointer to a pointer.

// The memory holds a pointer for each work-item, which the host wrote, and then as many values.
// Each work-item adds to the value that its pointer leads to.
kernel void svm_follow(uint step, global POINTER *shared)
{
    const size_t count = get_global_size(0);
    const POINTER pointer = shared[get_global_id(0)], values = (POINTER)(shared + count);
    if (pointer - values < count * sizeof(POINTER)) // the host will notice, and nothing crashes
        *(global POINTER *)pointer += step;
}

// The counters are the even words. Meanwhile the host counts in the odd ones.
kernel void svm_count(uint counters, uint rounds, global uint *shared)
{
    for (uint round_ = 0; round_ < rounds; round_++)
        atomic_inc(shared + 2 * ((get_global_id(0) + round_) % counters));
}
