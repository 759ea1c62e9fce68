// The operations of integers.py, in its order. NAME and BITS are set for each inclusion.

#if BITS == 64
#define WORD ulong
#define SIGNED long
#define FOLD(operation, bits) FOLD64(2 * operation, bits)
#else
#define WORD uint
#define SIGNED int
#define FOLD(operation, bits) FOLD32(operation, bits)
#endif

kernel void NAME(PARAMETERS(WORD))
{
    BEGIN(11 * BITS / 32)
    FOR_EACH_ROW {
        const WORD a = OPERAND(0), b = OPERAND(1), c = OPERAND(2);
        const WORD product = a * b;
        FOLD(0, product);
        FOLD(1, mul_hi(a, b));
        FOLD(2, mul_hi((SIGNED)a, (SIGNED)b));
        FOLD(3, a + b);
        FOLD(4, a / c);
        FOLD(5, b % c);
        FOLD(6, a << b);
        FOLD(7, (SIGNED)a >> b);
        FOLD(8, rotate(a, b));
        FOLD(9, (a & b) ^ (~a | c));
        FOLD(10, clz(c));
    }
    END(11 * BITS / 32)
}

#undef NAME
#undef BITS
#undef WORD
#undef SIGNED
#undef FOLD
