#include "os/patch.h"

#include <link.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "os/cpu.h"
#include "os/loader.h"
#include "os/memory.h"

bool os_find_code(uintptr_t address, struct code_bounds *code)
{
    struct os_object object;
    if (!os_find_object(address, &object) || !os_is_readable(object.start))
        return false;
    const ElfW(Ehdr) *header = (const ElfW(Ehdr) *)object.start;
    if (memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 ||
        header->e_phoff + header->e_phnum * sizeof(ElfW(Phdr)) > CPU_PAGE_SIZE)
        return false;
    const ElfW(Phdr) *segments = (const ElfW(Phdr) *)(object.start + header->e_phoff);
    for (size_t i = 0; i < header->e_phnum; i++) {
        uintptr_t start = object.bias + segments[i].p_vaddr;
        if (segments[i].p_type == PT_LOAD && (segments[i].p_flags & (PF_R | PF_X)) == (PF_R | PF_X) &&
            address - start < segments[i].p_filesz) {
            *code = (struct code_bounds){start, start + segments[i].p_filesz, object.start, object.end};
            return true;
        }
    }
    return false;
}

bool os_patch_word(uintptr_t address, uintptr_t value)
{
    size_t page_size = (size_t)getpagesize();
    void *page = (void *)(address & ~(page_size - 1));
    /* Some linkers put the symbol table in the code's segment. */
    struct code_bounds code;
    int access = PROT_READ | (os_find_code(address, &code) ? PROT_EXEC : 0);
    bool was_writable = os_is_writable(address);
    if (!was_writable && mprotect(page, page_size, access | PROT_WRITE) != 0)
        return false;
    STORE_RELEASE(*(_Atomic uintptr_t *)address, value);
    return was_writable || mprotect(page, page_size, access) == 0;
}

/* The page stays executable throughout. One that the program has made writable itself is left so. */
bool os_apply_patch(const struct code_patch *patch)
{
    size_t page_size = (size_t)getpagesize();
    void *page = (void *)(patch->address & ~(page_size - 1));
    bool was_writable = os_is_writable(patch->address);
    if (!was_writable && mprotect(page, page_size, PROT_READ | PROT_WRITE | PROT_EXEC) != 0)
        return false;
    if (patch->size == 1)
        STORE_RELAXED(*(_Atomic uint8_t *)patch->address, (uint8_t)patch->value);
    else
        STORE_RELAXED(*(_Atomic uint32_t *)patch->address, patch->value);
    __builtin___clear_cache((char *)patch->address, (char *)patch->address + patch->size);
    if (!was_writable)
        mprotect(page, page_size, PROT_READ | PROT_EXEC);
    return true;
}
