// The fp16 operations of floats.py for NVIDIA, whose OpenCL C has no half precision.

#include "full_width/frame.cl"

#define ONE_NAN(bits) (((bits) & 0x7FFFu) > 0x7C00u ? 0x7FFFu : (bits))
#define IN_BOTH_HALVES(bits) ((uint)(bits) * 0x10001u)

float widened(ushort bits)
{
    float wide;
    asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(bits));
    return wide;
}

uint narrowed(float wide)
{
    ushort bits;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(wide));
    return ONE_NAN(bits);
}

// The unit works on pairs. The high half of this is zero as long as both of its halves agree.
uint as_one(uint pair)
{
    const uint low = ONE_NAN(pair & 0xFFFFu), high = ONE_NAN(pair >> 16);
    return low | (low ^ high) << 16;
}

kernel void full_width_fp16(PARAMETERS(ushort))
{
    BEGIN(9)
    FOR_EACH_ROW {
        const ushort a = OPERAND(0), b = OPERAND(1), c = OPERAND(2);
        const uint as = IN_BOTH_HALVES(a), bs = IN_BOTH_HALVES(b), cs = IN_BOTH_HALVES(c);
        uint fused, sum, product, order;
        asm("fma.rn.f16x2 %0, %1, %2, %3;" : "=r"(fused) : "r"(as), "r"(bs), "r"(cs));
        asm("add.rn.f16x2 %0, %1, %2;" : "=r"(sum) : "r"(as), "r"(cs));
        asm("mul.rn.f16x2 %0, %1, %2;" : "=r"(product) : "r"(as), "r"(bs));
        asm("{ .reg .pred less, equal, more;"
            "  setp.lt.f16 less, %1, %2; setp.eq.f16 equal, %1, %2; setp.gt.f16 more, %1, %2;"
            "  selp.u32 %0, 1, 0, less; @equal or.b32 %0, %0, 2; @more or.b32 %0, %0, 4; }"
            : "=r"(order) : "h"(a), "h"(c));

        const ushort in_range = (a & 0x7FFFu) < 0x7400u ? a : 0; // below 2^14
        const short integer = (short)b >> (c & 7);
        ushort to_integer, from_integer;
        asm("cvt.rni.s16.f16 %0, %1;" : "=h"(to_integer) : "h"(in_range));
        asm("cvt.rn.f16.s16 %0, %1;" : "=h"(from_integer) : "h"(integer));

        FOLD32(0, as_one(fused));
        FOLD32(1, as_one(sum));
        FOLD32(2, as_one(product));
        FOLD32(3, narrowed(widened(a) / widened(b)));
        FOLD32(4, narrowed(sqrt(widened(a & 0x7FFFu))));
        FOLD32(5, order);
        FOLD32(6, to_integer);
        FOLD32(7, from_integer);
        FOLD32(8, narrowed(as_float(as_uint(widened(a)) | (b & 0x1FFFu))));
    }
    END(9)
}
