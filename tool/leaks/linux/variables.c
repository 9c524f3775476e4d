#include "tool/leaks/variables.h"

#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "os/file.h"
#include "tool/capture/formatting.h"
#include "tool/process/memory.h"
#include "tool/symbols/demangle.h"
#include "tool/symbols/elf_file.h"
#include "tool/symbols/ranges.h"
#include "tool/symbols/symbol_table.h"

static void clear_module(void *element)
{
    struct loaded_module *module = element;
    g_free(module->path);
    dwfl_end(module->session);
    g_clear_pointer(&module->globals, g_array_unref);
    g_clear_pointer(&module->thread_locals, g_array_unref);
}

/* `first` maps the start of the file. */
static void read_segments(struct loaded_module *module, const struct process_mapping *first)
{
    int fd = elf_file_open(module->path);
    elf_version(EV_CURRENT);
    Elf *elf = fd < 0 ? NULL : elf_begin(fd, ELF_C_READ, NULL);
    GElf_Phdr segment;
    for (int i = 0; elf && gelf_getphdr(elf, i, &segment); i++) {
        if (segment.p_type == PT_TLS)
            module->storage_size = segment.p_memsz;
        if (segment.p_type == PT_LOAD && segment.p_offset == 0)
            module->bias = first->start - segment.p_vaddr;
        if (segment.p_type == PT_LOAD && (segment.p_flags & PF_W)) {
            module->data_start = module->data_start ? module->data_start : module->bias + segment.p_vaddr;
            module->data_end = module->bias + segment.p_vaddr + segment.p_memsz;
        }
    }
    elf_end(elf);
    if (fd >= 0)
        close(fd);
}

/* The process may see other files than we do. */
static char *find_file(pid_t pid, const char *path)
{
    char *inside = g_strdup_printf("/proc/%d/root%s", (int)pid, path);
    struct stat status;
    struct os_file_id id = {0};
    if (stat(inside, &status) == 0)
        id = (struct os_file_id){status.st_dev, status.st_ino};
    if (id.inode && !os_path_is(path, &id))
        return inside;
    g_free(inside);
    return g_strdup(path);
}

GArray *variables_find_modules(const struct process_copy *copy)
{
    GArray *modules = g_array_new(FALSE, FALSE, sizeof(struct loaded_module));
    g_array_set_clear_func(modules, clear_module);
    g_autofree char *link = g_strdup_printf("/proc/%d/exe", (int)copy->pid);
    g_autofree char *program = g_file_read_link(link, NULL);
    const struct process_mapping *first = NULL;
    EACH_MAPPING (mapping, copy) {
        if (mapping->inode && mapping->offset == 0 &&
            !(first && first->inode == mapping->inode && mapping[-1].end == mapping->start))
            first = mapping;
        if (!first || mapping->inode != first->inode || !mapping->is_executable)
            continue;
        struct loaded_module module = {intern_printable(text_of(short_path(first->path))),
                                       .is_program = g_strcmp0(first->path, program) == 0};
        bool is_deleted_program = module.is_program && g_str_has_suffix(program, " (deleted)");
        module.path = is_deleted_program ? g_strdup(link) : find_file(copy->pid, first->path);
        read_segments(&module, first);
        g_array_insert_val(modules, module.is_program ? 0 : modules->len, module);
        first = NULL;
    }
    return modules;
}

static void read_symbols(struct loaded_module *module)
{
    if (module->globals)
        return;
    module->globals = ranges_new();
    module->thread_locals = ranges_new();
    Dwfl_Module *file = binary_open_module(module->path, -1, &module->session);
    struct elf_symbol symbol;
    for (int cursor = 0; file && symbol_table_next(file, &cursor, &symbol);)
        if (symbol.is_defined && symbol.name[0] && (symbol.type == STT_OBJECT || symbol.type == STT_TLS))
            ranges_add(symbol.type == STT_TLS ? module->thread_locals : module->globals, symbol.address,
                       symbol.address + symbol.size, (uintptr_t)symbol.name);
    ranges_sort(module->globals);
    ranges_sort(module->thread_locals);
}

static const char *name_at(const GArray *symbols, uint64_t address)
{
    const struct range *found = ranges_find(symbols, address);
    if (!found)
        return NULL;
    /* Of a variable's aliases, the one with the fewest underscores is the one that people know. */
    const char *symbol = (const char *)(uintptr_t)found->value;
    while ((found = ranges_find_next(symbols, found, address)))
        if (strspn((const char *)(uintptr_t)found->value, "_") < strspn(symbol, "_"))
            symbol = (const char *)(uintptr_t)found->value;
    /* gcc numbers the static variables of functions. */
    struct text name = text_of(demangle_symbol(symbol));
    const char *dot = strrchr(name.data, '.');
    if (dot && dot > name.data && dot[1] && dot[1 + strspn(dot + 1, G_CSET_DIGITS)] == '\0')
        name.length = (size_t)(dot - name.data);
    /* A variable whose type has std::string in it carries a tag that the source does not show. */
    const char *tag = g_strrstr(name.data, "[abi:");
    if (tag && strchr(tag, ']') == name.data + name.length - 1)
        name.length = (size_t)(tag - name.data);
    return intern_printable(name);
}

const char *variables_name_global(struct loaded_module *module, uint64_t address)
{
    read_symbols(module);
    const char *name = name_at(module->globals, address - module->bias);
    g_autofree char *place = name ? NULL : g_strdup_printf("%s+0x%" PRIx64, module->name, address - module->bias);
    return name ? name : intern(place);
}

const char *variables_name_thread_local(struct loaded_module *module, uint64_t offset)
{
    read_symbols(module);
    return name_at(module->thread_locals, offset);
}
