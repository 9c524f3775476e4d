#include "os/windows/imports.h"

#include "os/patch.h"
#include "os/windows/pe.h"

static bool redirect_from(const struct win32_module *module, const IMAGE_IMPORT_DESCRIPTOR *library,
                          import_chooser *choose)
{
    const uintptr_t base = module->object.start;
    const uint64_t *names = (const uint64_t *)(base + library->OriginalFirstThunk);
    const uintptr_t *slots = (const uintptr_t *)(base + library->FirstThunk);
    bool is_whole = true;
    for (size_t i = 0; library->OriginalFirstThunk && names[i]; i++) {
        if (IMAGE_SNAP_BY_ORDINAL64(names[i]) || slots[i] == names[i])
            continue;
        const IMAGE_IMPORT_BY_NAME *import = (const void *)(base + names[i]);
        uintptr_t hook = choose(module, (const char *)import->Name, slots[i]);
        if (hook)
            is_whole &= os_patch_word((uintptr_t)&slots[i], hook);
    }
    return is_whole;
}

bool imports_redirect(const struct win32_module *module, import_chooser *choose)
{
    const IMAGE_IMPORT_DESCRIPTOR *library = pe_table(module->object.start, IMAGE_DIRECTORY_ENTRY_IMPORT).start;
    bool is_whole = true;
    for (; library && library->Name && !os_is_own_address(module->object.start); library++)
        is_whole &= redirect_from(module, library, choose);
    return is_whole;
}
