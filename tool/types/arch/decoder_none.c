/* The decoder for unsupported processors. There, types come only from standard library frames in the stack. */
#include "tool/types/decoder.h"

bool decode_instructions(unsigned elf_machine, const uint8_t *code, size_t size, uint64_t address, GArray *out)
{
    (void)elf_machine, (void)code, (void)size, (void)address, (void)out;
    return false;
}

const char *decoder_error(void)
{
    return NULL;
}
