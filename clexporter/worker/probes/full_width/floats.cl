// The operations of floats.py, in its order. NAME and BITS are set for each inclusion.

#if BITS == 64
#define REAL double
#define WORD ulong
#define SIGNED long
#define AS_REAL as_double
#define AS_WORD as_ulong
#define INFINITE 0x7FF0000000000000ul
#define FOLD(operation, bits) FOLD64(2 * operation, bits)
#define COLUMNS 18
#elif BITS == 32
#define REAL float
#define WORD uint
#define SIGNED int
#define AS_REAL as_float
#define AS_WORD as_uint
#define INFINITE 0x7F800000u
#define FOLD(operation, bits) FOLD32(operation, bits)
#define COLUMNS 8
#else
#define REAL half
#define WORD ushort
#define SIGNED short
#define AS_REAL as_half
#define AS_WORD as_ushort
#define INFINITE 0x7C00u
#define FOLD(operation, bits) FOLD32(operation, (ushort)(bits))
#define COLUMNS 9
#endif

#define MAGNITUDE ((WORD)-1 >> 1)
#define ABSOLUTE(value) AS_REAL((WORD)(AS_WORD(value) & MAGNITUDE))
// Which NaN an operation gives is the device's choice, so all count as the same.
#define FOLD_REAL(operation, value)                                                                \
    {                                                                                              \
        const WORD bits = AS_WORD((REAL)(value));                                                  \
        FOLD(operation, (bits & MAGNITUDE) > INFINITE ? MAGNITUDE : bits);                         \
    }

kernel void NAME(PARAMETERS(WORD))
{
    BEGIN(COLUMNS)
    FOR_EACH_ROW {
        const WORD a_bits = OPERAND(0), b_bits = OPERAND(1), c_bits = OPERAND(2);
        const REAL a = AS_REAL(a_bits), b = AS_REAL(b_bits), c = AS_REAL(c_bits);
        FOLD_REAL(0, fma(a, b, c))
        FOLD_REAL(1, a + c)
        FOLD_REAL(2, a * b)
        FOLD_REAL(3, a / b)
        FOLD_REAL(4, sqrt(ABSOLUTE(a)))
        FOLD(5, (a < c) | (a == c) << 1 | (a > c) << 2);
        // Out of range, a conversion to an integer is undefined.
        const REAL in_range = ABSOLUTE(a) < (REAL)((SIGNED)1 << (BITS - 2)) ? a : (REAL)0;
        FOLD(6, (SIGNED)rint(in_range));
        FOLD_REAL(7, (SIGNED)b_bits >> (c_bits & 7))
#if BITS == 64
        FOLD_REAL(8, (float)a)
#elif BITS == 16
        FOLD_REAL(8, as_float(as_uint((float)a) | (b_bits & 0x1FFFu)))
#endif
    }
    END(COLUMNS)
}

#undef NAME
#undef BITS
#undef REAL
#undef WORD
#undef SIGNED
#undef AS_REAL
#undef AS_WORD
#undef INFINITE
#undef FOLD
#undef COLUMNS
#undef MAGNITUDE
#undef ABSOLUTE
#undef FOLD_REAL
