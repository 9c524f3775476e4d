/* The library binds its own calls straight to libc, so defining a function of the same name does not catch them. This
 * replaces the address in the library's GOT instead. */
#pragma once

#include "scenario.h"

#include <link.h>
#include <sys/mman.h>

struct redirection {
    uintptr_t from, to;
    int count;
};

UNTRACED static int redirect_in_module(struct dl_phdr_info *module, size_t size, void *argument)
{
    (void)size;
    struct redirection *redirection = argument;
    uintptr_t page_size = (uintptr_t)getpagesize();
    for (int i = 0; strstr(module->dlpi_name, "/libspall-alloc.so") && i < module->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
        uintptr_t *slots = (uintptr_t *)(module->dlpi_addr + segment->p_vaddr);
        for (size_t j = 0; segment->p_type == PT_GNU_RELRO && j < segment->p_memsz / sizeof *slots; j++) {
            if (slots[j] != redirection->from)
                continue;
            CHECK(mprotect((void *)((uintptr_t)&slots[j] & ~(page_size - 1)), page_size, PROT_READ | PROT_WRITE) == 0);
            slots[j] = redirection->to;
            redirection->count++;
        }
    }
    return 0;
}

UNTRACED static void redirect_import(uintptr_t from, uintptr_t to)
{
    struct redirection redirection = {from, to, 0};
    dl_iterate_phdr(redirect_in_module, &redirection);
    CHECK(redirection.count > 0);
}
