#include "cli/cli.h"

static int run(struct invocation *invocation)
{
    return cli_refuse(invocation, "view is not built yet");
}

const struct command view_command = {
    .name = "view",
    .operands = "CAPTURE",
    .example = "spall-alloc view app.capture",
    .flags = (const struct flag[]){{0}},
    .usage_status = STATUS_BAD_INPUT,
    .run = run,
};
