// All full-width kernels but fp16's, in one program, since each program costs a probe time.

#include "full_width/frame.cl"
#include "full_width/functions.cl"
#include "full_width/scatter.cl"
#include "full_width/registers.cl"

#define NAME full_width_int32
#define BITS 32
#include "full_width/integers.cl"

#if HAS_INT64
#define NAME full_width_int64
#define BITS 64
#include "full_width/integers.cl"
#endif

#define NAME full_width_fp32
#define BITS 32
#include "full_width/floats.cl"

#if HAS_FP64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#define NAME full_width_fp64
#define BITS 64
#include "full_width/floats.cl"
#endif
