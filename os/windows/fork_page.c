#include "os/fork_page.h"

union os_fork_page os_fork_page;

/* There is no fork, and so no other generation. */
uint32_t os_start_generation(void)
{
    os_fork_page.generation = 1;
    return 1;
}
