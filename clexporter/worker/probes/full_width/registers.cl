// Holds REGISTERS different values at once. The number of passes over them is an operand, so the
// compiler must keep them all. A pass can be undone, so it carries a wrong bit to the end.

kernel void full_width_registers(PARAMETERS(uint))
{
    BEGIN(1)
    FOR_EACH_ROW {
        uint held[REGISTERS], value = OPERAND(0);
        const uint factor = OPERAND(1);
#pragma unroll
        for (int at = 0; at < REGISTERS; at++)
            held[at] = value = rotate(value, 13u) + factor;
#pragma unroll 1
        for (uint passes = OPERAND(2); passes; passes--) {
#pragma unroll
            for (int at = 0; at < REGISTERS; at++)
                held[at] += rotate(held[(at + 1) % REGISTERS], 7u);
        }
#pragma unroll
        for (int at = 0; at < REGISTERS; at++)
            value = rotate(value * factor + held[at], 13u);
        FOLD32(0, value);
    }
    END(1)
}
