// Changes every word, so that the bytes must really have been on the device: a driver cannot serve
// them from a copy of its own.
kernel void invert(global uint *words)
{
    words[get_global_id(0)] = ~words[get_global_id(0)];
}
