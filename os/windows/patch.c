#include "os/patch.h"

#include "os/loader.h"
#include "os/windows/pe.h"

bool os_find_code(uintptr_t address, struct code_bounds *code)
{
    const DWORD wanted = IMAGE_SCN_MEM_READ | IMAGE_SCN_MEM_EXECUTE;
    struct os_object object;
    if (!os_find_object(address, &object))
        return false;
    const IMAGE_NT_HEADERS64 *headers = pe_headers(object.start);
    const IMAGE_SECTION_HEADER *sections = IMAGE_FIRST_SECTION(headers);
    for (size_t i = 0; i < headers->FileHeader.NumberOfSections; i++) {
        uintptr_t start = object.start + sections[i].VirtualAddress;
        if ((sections[i].Characteristics & wanted) == wanted && address - start < sections[i].Misc.VirtualSize) {
            *code = (struct code_bounds){start, start + sections[i].Misc.VirtualSize, object.start, object.end};
            return true;
        }
    }
    return false;
}

/* An import table may be in a section of code, which has to stay executable. */
bool os_patch_word(uintptr_t address, uintptr_t value)
{
    struct code_bounds code;
    DWORD access = os_find_code(address, &code) ? PAGE_EXECUTE_READWRITE : PAGE_READWRITE;
    if (!VirtualProtect((void *)address, sizeof value, access, &access))
        return false;
    STORE_RELEASE(*(_Atomic uintptr_t *)address, value);
    return VirtualProtect((void *)address, sizeof value, access, &access);
}

/* On x86-64 a patch is one byte. */
bool os_apply_patch(const struct code_patch *patch)
{
    DWORD access;
    if (!VirtualProtect((void *)patch->address, 1, PAGE_EXECUTE_READWRITE, &access))
        return false;
    STORE_RELAXED(*(_Atomic uint8_t *)patch->address, (uint8_t)patch->value);
    FlushInstructionCache(GetCurrentProcess(), (void *)patch->address, 1);
    return VirtualProtect((void *)patch->address, 1, access, &access);
}
