// A program of its own, since some compilers lack a function in half precision.

#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#include "full_width/frame.cl"

#define NAME full_width_fp16
#define BITS 16
#include "full_width/floats.cl"
