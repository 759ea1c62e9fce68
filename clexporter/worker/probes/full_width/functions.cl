// The operations of functions.py, in its order. Its operands never give a NaN.

kernel void full_width_functions(PARAMETERS(uint))
{
    BEGIN(11)
    FOR_EACH_ROW {
        const float positive = as_float(OPERAND(0)), power = as_float(OPERAND(1));
        const float angle = as_float(OPERAND(2));
        FOLD32(0, as_uint(positive));
        FOLD32(1, as_uint(native_recip(positive)));
        FOLD32(2, as_uint(native_rsqrt(positive)));
        FOLD32(3, as_uint(native_log2(positive)));
        FOLD32(4, as_uint(native_exp2(power)));
        FOLD32(5, as_uint(native_sin(angle)));
        FOLD32(6, as_uint(native_cos(angle)));
        FOLD32(7, as_uint(log(positive)));
        FOLD32(8, as_uint(exp(power)));
        FOLD32(9, as_uint(sin(angle)));
        FOLD32(10, as_uint(tanh(angle)));
    }
    END(11)
}
