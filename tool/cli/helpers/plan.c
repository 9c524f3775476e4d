/* Writes the plan of --trace for one module. The library runs this command. */
#include <stdio.h>

#include "tool/cli/cli.h"
#include "tool/patch/planner.h"

int plan_main(struct invocation *invocation)
{
    if (invocation->operand_count != 6)
        return cli_fail(invocation, "plan needs %s", invocation->command->operands);
    char **operands = invocation->operands;
    struct trace_request request = {operands[1], operands[2], operands[3][0] ? operands[3] : NULL,
                                    operands[5][0] == '1'};
    g_autoptr(GBytes) plan = planner_plan(operands[0], &request, operands[4]);
    fwrite(g_bytes_get_data(plan, NULL), 1, g_bytes_get_size(plan), stdout);
    return STATUS_DONE;
}
