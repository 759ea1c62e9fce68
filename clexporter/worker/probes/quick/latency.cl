// The least work that still shows that every launch ran.
kernel void tick(global uint *total, uint step)
{
    total[0] += step;
}
