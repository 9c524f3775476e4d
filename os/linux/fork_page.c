#include "os/fork_page.h"

#include <errno.h>
#include <sys/mman.h>

/* A whole page of .bss is anonymous memory, as MADV_WIPEONFORK demands, and needs no pointer to reach. */
union os_fork_page os_fork_page;

static _Atomic uint32_t last_generation;
static _Atomic int kernel_wipes;

uint32_t os_start_generation(void)
{
    if (!kernel_wipes) {
        int saved_errno = errno;
        /* An emulator may accept any advice and ignore it, so first check that invalid advice is refused. */
        kernel_wipes = madvise(&os_fork_page, sizeof os_fork_page, -1) != 0 &&
                       madvise(&os_fork_page, sizeof os_fork_page, MADV_WIPEONFORK) == 0;
        errno = saved_errno;
    }
    uint32_t current = 0;
    uint32_t next = last_generation + 1;
    if (!atomic_compare_exchange_strong(&os_fork_page.generation, &current, next))
        return current;
    last_generation = next;
    return next;
}

void os_wipe_fork_page(void)
{
    /* If the kernel has wiped it, an earlier fork handler may have filled it again, so leave it. */
    if (kernel_wipes)
        return;
    os_fork_page.forks_under_way = 0;
    os_fork_page.epoch = 0;
    os_fork_page.phase = 0;
    os_fork_page.generation = 0;
}
