#include "os/loader.h"

#include <stdio.h>
#include <string.h>

#include "os/windows/modules.h"
#include "os/windows/pe.h"

static const struct win32_module *module_of(const struct os_object *object)
{
    return object->handle;
}

bool os_find_object(uintptr_t address, struct os_object *object)
{
    const struct win32_module *module = win32_module_at(address);
    if (module)
        *object = module->object;
    return module != NULL;
}

void os_visit_objects(void (*visit)(const struct os_object *object))
{
    for (const struct win32_module *module = win32_modules; module; module = module->next)
        if (!module->is_system)
            visit(&module->object);
}

bool os_is_libc_address(uintptr_t address)
{
    const struct win32_module *module = win32_module_at(address);
    return module && module->is_c_library;
}

bool os_object_is_program(const struct os_object *object)
{
    return module_of(object)->is_program;
}

bool os_object_is_named(const struct os_object *object, const char *text)
{
    return strstr(module_of(object)->name, text) != NULL;
}

bool os_object_path(const struct os_object *object, bool is_thorough, char *path, size_t capacity)
{
    (void)is_thorough;
    snprintf(path, capacity, "%s", module_of(object)->path);
    return true;
}

/* The GUID and the age of a CodeView record, or NULL. */
static const void *find_codeview_id(const struct os_object *object, size_t id_size)
{
    static const char magic[4] = "RSDS";
    struct pe_table table = pe_table(object->start, IMAGE_DIRECTORY_ENTRY_DEBUG);
    const IMAGE_DEBUG_DIRECTORY *entries = table.start;
    for (size_t i = 0; i < table.size / sizeof *entries; i++) {
        uintptr_t record = object->start + entries[i].AddressOfRawData;
        if (entries[i].Type == IMAGE_DEBUG_TYPE_CODEVIEW && entries[i].AddressOfRawData &&
            record + sizeof magic + id_size <= object->end && memcmp((const void *)record, magic, sizeof magic) == 0)
            return (const void *)(record + sizeof magic);
    }
    return NULL;
}

/* docs/capture-format.md describes both kinds. mingw's linker writes no CodeView record unless it is asked to. */
size_t os_object_build_id(const struct os_object *object, uint8_t *id, size_t capacity)
{
    const size_t codeview_size = sizeof(GUID) + sizeof(DWORD);
    const IMAGE_NT_HEADERS64 *headers = pe_headers(object->start);
    const uint32_t fields[] = {headers->FileHeader.TimeDateStamp,  headers->OptionalHeader.SizeOfImage,
                               headers->OptionalHeader.CheckSum,   headers->OptionalHeader.AddressOfEntryPoint,
                               headers->OptionalHeader.SizeOfCode, headers->FileHeader.PointerToSymbolTable};
    const void *codeview = find_codeview_id(object, codeview_size);
    size_t size = codeview ? codeview_size : sizeof fields;
    if (size > capacity)
        return 0;
    memcpy(id, codeview ? codeview : fields, size);
    return size;
}

/* The rest have fixed answers. An import names its DLL, so nothing comes before or after us in a search order, and the
 * loader never calls our hooks. */

bool os_libc_has_started(void)
{
    return true;
}

bool os_is_loader_address(uintptr_t address)
{
    (void)address;
    return false;
}

void os_bind_to_libc(void)
{
}

bool os_symbol_binds_to_us(const char *name)
{
    (void)name;
    return true;
}

void *os_next_symbol(const char *name)
{
    (void)name;
    return NULL;
}

bool os_was_attached(void)
{
    return false;
}
