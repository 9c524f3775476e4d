#include "analysis/typing.h"

void typing_infer(struct names *names, struct sample *sample)
{
    (void)names, (void)sample;
}
