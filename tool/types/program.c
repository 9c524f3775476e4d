#include "tool/types/program.h"

#include <gelf.h>
#include <string.h>

#include "tool/symbols/debug_info.h"
#include "tool/symbols/demangle.h"
#include "tool/symbols/elf_file.h"
#include "tool/symbols/pe/windows_modules.h"
#include "tool/symbols/symbol_table.h"

/* An object's vtable pointer points past the offset-to-top and RTTI entries, and past any virtual base offsets. */
enum { FIRST_VTABLE_POINT = 2 * WORD, LAST_VTABLE_POINT = 8 * WORD, STUB_SIZE = 16 };

static const struct calling_convention system_v = {6, {5, 4, 1, 2, 8, 9}, UINT64_C(0xf0c8)};
/* Here a callee also keeps rsi, rdi and xmm6 to xmm15. */
static const struct calling_convention windows = {4, {2, 1, 8, 9}, UINT64_C(0xfffff000f0f8)};

struct program *program_new(const struct binary *binary, const char *file_name)
{
    struct program *program = g_new0(struct program, 1);
    Dwarf_Addr bias;
    program->parts = *binary_parts(binary);
    program->elf = dwfl_module_getelf(program->parts.module, &bias);
    program->convention = program->parts.is_windows ? &windows : &system_v;
    program->is_libc =
        program->parts.is_windows ? windows_module_is_c_library(file_name) : g_str_has_prefix(file_name, "libc.so");
    program->has_code = elf_find_section(program->elf, ".text") != NULL;
    program->catalog = catalog_new(dwfl_module_getdwarf(program->parts.module, &bias));
    return program;
}

void program_free(struct program *program)
{
    if (!program)
        return;
    GHashTable *tables[] = {program->imports, program->addresses, program->vtables, program->routines,
                            program->sites,   program->sources,   program->states};
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        g_clear_pointer(&tables[i], g_hash_table_unref);
    catalog_free(program->catalog);
    g_free(program);
}

bool program_decode(struct program *program, uint64_t start, uint64_t end, GArray *instructions)
{
    GElf_Ehdr file;
    GElf_Shdr header;
    if (!gelf_getehdr(program->elf, &file))
        return false;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(program->elf, section));) {
        if (!gelf_getshdr(section, &header) || !(header.sh_flags & SHF_EXECINSTR) || start < header.sh_addr ||
            start - header.sh_addr >= header.sh_size)
            continue;
        Elf_Data *data = elf_getdata(section, NULL);
        uint64_t offset = start - header.sh_addr;
        return data && data->d_buf && offset < data->d_size && start < end &&
               decode_instructions(file.e_machine, (const uint8_t *)data->d_buf + offset,
                                   MIN(end - start, data->d_size - offset), start, instructions);
    }
    return false;
}

static void read_relocations(struct program *program, Elf_Scn *section, const GElf_Shdr *header)
{
    Elf_Scn *table = elf_getscn(program->elf, header->sh_link);
    Elf_Data *relocations = elf_getdata(section, NULL);
    GElf_Shdr table_header;
    GElf_Rela relocation;
    GElf_Sym symbol;
    if (!table || !gelf_getshdr(table, &table_header))
        return;
    for (int i = 0; gelf_getrela(relocations, i, &relocation); i++) {
        uint64_t kind = GELF_R_TYPE(relocation.r_info);
        if ((kind == R_X86_64_JUMP_SLOT || kind == R_X86_64_GLOB_DAT) &&
            gelf_getsym(elf_getdata(table, NULL), (int)GELF_R_SYM(relocation.r_info), &symbol))
            g_hash_table_insert(program->imports, GSIZE_TO_POINTER(relocation.r_offset),
                                elf_strptr(program->elf, table_header.sh_link, symbol.st_name));
    }
}

static const char *import_at(struct program *program, uint64_t slot)
{
    if (!program->imports) {
        GElf_Shdr header;
        program->imports = g_hash_table_new(NULL, NULL);
        for (Elf_Scn *section = NULL; (section = elf_nextscn(program->elf, section));)
            if (gelf_getshdr(section, &header) && header.sh_type == SHT_RELA && (header.sh_flags & SHF_ALLOC))
                read_relocations(program, section, &header);
    }
    return g_hash_table_lookup(program->imports, GSIZE_TO_POINTER(slot));
}

static void index_symbols(struct program *program)
{
    if (program->addresses)
        return;
    program->addresses = g_hash_table_new(g_str_hash, g_str_equal);
    program->vtables = g_hash_table_new(NULL, NULL);
    struct elf_symbol symbol;
    for (int cursor = 0; symbol_table_next(program->parts.module, &cursor, &symbol);) {
        if (!symbol.is_defined || symbol.type == STT_GNU_IFUNC)
            continue;
        g_hash_table_insert(program->addresses, (void *)symbol.name, GSIZE_TO_POINTER(symbol.address));
        uint64_t end = g_str_has_prefix(symbol.name, "_ZTV") ? MIN(symbol.size, LAST_VTABLE_POINT + WORD) : 0;
        for (uint64_t point = FIRST_VTABLE_POINT; point < end; point += WORD)
            g_hash_table_insert(program->vtables, GSIZE_TO_POINTER(symbol.address + point), (void *)symbol.name);
    }
}

/* gold drops the symbol of a static function that it folds, but keeps its debug information. */
bool program_is_folded(struct program *program, uint64_t address)
{
    struct symbol_extent symbol;
    return (symbol_table_extent(program->parts.symbols, address, &symbol) && symbol.is_shared) ||
           debug_info_is_shared(program->parts.debug_info, address);
}

uint64_t program_address_of(struct program *program, const char *symbol)
{
    index_symbols(program);
    return GPOINTER_TO_SIZE(g_hash_table_lookup(program->addresses, symbol));
}

uint64_t program_slot_target(struct program *program, uint64_t slot)
{
    const char *symbol = import_at(program, slot);
    return symbol ? program_address_of(program, symbol) : 0;
}

const char *program_class_of_vtable(struct program *program, uint64_t address)
{
    index_symbols(program);
    const char *symbol = g_hash_table_lookup(program->vtables, GSIZE_TO_POINTER(address));
    const char *name = symbol ? demangle_symbol(symbol) : "";
    return g_str_has_prefix(name, "vtable for ") ? name + strlen("vtable for ") : NULL;
}

static const char *import_behind(struct program *program, const struct operand *target)
{
    bool is_slot = target->kind == OPERAND_MEMORY && target->base == NO_REGISTER && target->index == NO_REGISTER;
    return is_slot ? import_at(program, (uint64_t)target->constant) : NULL;
}

struct callee program_callee(struct program *program, const struct instruction *call)
{
    const char *import = import_behind(program, &call->to);
    uint64_t address = call->to.kind == OPERAND_CONSTANT ? (uint64_t)call->to.constant : 0;
    struct symbol_extent symbol;
    if (address && symbol_table_extent(program->parts.symbols, address, &symbol) && symbol.end - symbol.start > 1)
        return (struct callee){symbol.start == address ? symbol.name : "", address};
    if (address) {
        g_autoptr(GArray) stub = g_array_new(FALSE, FALSE, sizeof(struct instruction));
        program_decode(program, address, address + STUB_SIZE, stub);
        /* The jump may follow an endbr64. */
        for (guint i = 0; i < MIN(stub->len, 2) && !import; i++) {
            const struct instruction *step = &g_array_index(stub, struct instruction, i);
            if (step->operation == OP_JUMP)
                import = import_behind(program, &step->to);
            if (step->operation != OP_OTHER)
                break;
        }
    }
    return import ? (struct callee){import, program_address_of(program, import)} : (struct callee){"", address};
}
