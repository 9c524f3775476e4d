#include "tool/patch/decoder.h"

#include "os/cpu.h"

const char *patch_decoder_open(void)
{
    return "functions can be patched only on x86-64, and this is " CPU_NAME "; build with -finstrument-functions";
}

struct instruction_form patch_decode(const uint8_t *bytes)
{
    (void)bytes;
    return (struct instruction_form){0};
}
