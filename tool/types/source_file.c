#include "tool/types/source_file.h"

#include <gelf.h>
#include <sys/stat.h>

#include "backtrace/linux/eh_frame.h"
#include "os/linux/file_times.h"
#include "tool/symbols/pe/windows_path.h"

enum { MAX_SOURCE_SIZE = 32 << 20, MD5_SIZE = 16, LINE_HEADER_START = 12 };

static bool is_word_byte(char byte)
{
    return g_ascii_isalnum(byte) || byte == '_' || (byte & 0x80);
}

static const char *end_of_line(const char *at)
{
    for (; *at && *at != '\n'; at++)
        at += at[0] == '\\' && at[1] == '\r' && at[2] ? 2 : at[0] == '\\' && at[1];
    return at;
}

static const char *end_of_token(const char *at)
{
    static const char *const pairs[] = {"->", "::", "++", "--", "==", "!=", "<=", ">=", "+=", "-=", "*=", "&&", "||"};
    if (is_word_byte(*at)) {
        bool is_number = g_ascii_isdigit(*at);
        while (is_word_byte(*at) || (is_number && (*at == '.' || *at == '\'')))
            at++;
        return at;
    }
    if (*at == '"' || *at == '\'') {
        char quote = *at++;
        for (; *at && *at != quote && *at != '\n'; at++)
            at += at[0] == '\\' && at[1];
        return at + (*at == quote);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(pairs); i++)
        if (strncmp(at, pairs[i], 2) == 0)
            return at + 2;
    return at + 1;
}

/* Returns the end of the space, comment or directive at `at`, or `at` itself if a token starts there. */
static const char *end_of_gap(const char *at)
{
    if (at[0] == '/' && at[1] == '*') {
        const char *end = strstr(at + 2, "*/");
        return end ? end + 2 : at + strlen(at);
    }
    return at[0] == '#' || (at[0] == '/' && at[1] == '/') ? end_of_line(at) : at + (g_ascii_isspace(*at) != 0);
}

static void match_brackets(struct token *tokens, size_t count)
{
    /* Each kind is matched by itself, since the branches of an #if need not be balanced. */
    for (const char *pair = "()[]{}"; *pair; pair += 2) {
        g_autoptr(GPtrArray) open = g_ptr_array_new();
        for (struct token *token = tokens; token < tokens + count; token++) {
            if (token->text[0] == pair[0]) {
                g_ptr_array_add(open, token);
            } else if (token->text[0] == pair[1] && open->len > 0) {
                struct token *first = g_ptr_array_steal_index(open, open->len - 1);
                first->partner = (int32_t)(token - first);
                token->partner = -first->partner;
            }
        }
    }
}

static struct source_file *tokenize(const char *text)
{
    struct source_file *file = g_new0(struct source_file, 1);
    g_autoptr(GArray) tokens = g_array_new(FALSE, FALSE, sizeof(struct token));
    g_autoptr(GString) word = g_string_new("");
    file->texts = g_string_chunk_new(4096);
    g_array_append_vals(tokens, &(struct token){";", 0, 0, 0}, 1);
    uint32_t line = 1;
    for (const char *at = text, *line_start = text; *at;) {
        const char *end = end_of_gap(at);
        if (end == at) {
            end = end_of_token(at);
            g_string_append_len(g_string_truncate(word, 0), at, end - at);
            struct token token = {g_string_chunk_insert_const(file->texts, word->str), line,
                                  (uint32_t)(at - line_start + 1), 0};
            g_array_append_val(tokens, token);
        }
        for (; at < end; at++) {
            line += *at == '\n';
            line_start = *at == '\n' ? at + 1 : line_start;
        }
    }
    g_array_append_vals(tokens, &(struct token){";", UINT32_MAX, 0, 0}, 1);
    file->tokens = g_array_steal(tokens, &file->count);
    match_brackets(file->tokens, file->count);
    file->bodies = g_hash_table_new(NULL, NULL);
    for (struct token *at = file->tokens + 1; at < file->tokens + file->count; at++) {
        if (!token_is(at, "{") || !at->partner || !token_is(at - 1, ")") || !at[-1].partner)
            continue;
        const struct token *name = at + at[-1].partner - 2;
        if (token_is_word(name) &&
            !g_strv_contains((const char *[]){"if", "for", "while", "switch", "catch", NULL}, name->text))
            g_hash_table_insert(file->bodies, (void *)name->text, at);
    }
    return file;
}

/* Whether the file entries of a DWARF 5 line table have an MD5. Compilers give a directory only a path. */
static bool lists_checksums(const uint8_t *header, size_t size)
{
    enum { BYTES_BEFORE_OPCODE_BASE = 5, OFFSET_SIZE = 4 };
    struct eh_reader reader = {(uintptr_t)header, (uintptr_t)header + size, false};
    eh_read_part(&reader, BYTES_BEFORE_OPCODE_BASE);
    eh_read_part(&reader, eh_read_unsigned(&reader, 1) - 1);
    if (eh_read_unsigned(&reader, 1) != 1 || eh_read_uleb128(&reader) != DW_LNCT_path)
        return false;
    bool is_inline = eh_read_uleb128(&reader) == DW_FORM_string;
    uint64_t directories = eh_read_uleb128(&reader);
    if (!is_inline)
        eh_read_part(&reader, directories * OFFSET_SIZE);
    while (is_inline && directories > 0 && !reader.has_failed)
        directories -= eh_read_unsigned(&reader, 1) == 0;
    for (uint64_t columns = eh_read_unsigned(&reader, 1); columns > 0; columns--) {
        uint64_t content = eh_read_uleb128(&reader);
        if (eh_read_uleb128(&reader) == DW_FORM_data16 && content == DW_LNCT_MD5)
            return true;
    }
    return false;
}

/* The header of the unit's line table, if it has file checksums. libdw has no API for those. */
static const uint8_t *checksummed_header(struct program *program, Dwarf_Die *unit, size_t *size)
{
    Elf *elf = dwarf_getelf(program->catalog->dwarf);
    size_t strings;
    GElf_Shdr section_header;
    uint64_t start = die_number(unit, DW_AT_stmt_list, UINT64_MAX);
    for (Elf_Scn *section = NULL; elf_getshdrstrndx(elf, &strings) == 0 && (section = elf_nextscn(elf, section));) {
        const char *name =
            gelf_getshdr(section, &section_header) ? elf_strptr(elf, strings, section_header.sh_name) : NULL;
        Elf_Data *data = g_strcmp0(name, ".debug_line") == 0 ? elf_getdata(section, NULL) : NULL;
        if (!data || !data->d_buf || start >= data->d_size || data->d_size - start < LINE_HEADER_START)
            continue;
        const uint8_t *header = (const uint8_t *)data->d_buf + start;
        uint32_t length;
        memcpy(&length, header + LINE_HEADER_START - sizeof length, sizeof length);
        *size = MIN(length, data->d_size - start - LINE_HEADER_START);
        if (header[4] == 5 && header[5] == 0 && lists_checksums(header + LINE_HEADER_START, *size))
            return header + LINE_HEADER_START;
    }
    return NULL;
}

static bool has_checksum_in(const uint8_t *header, size_t header_size, const char *text, size_t size)
{
    uint8_t digest[MD5_SIZE];
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_MD5);
    g_checksum_update(checksum, (const uint8_t *)text, (gssize)size);
    g_checksum_get_digest(checksum, digest, &(gsize){sizeof digest});
    return memmem(header, header_size, digest, sizeof digest) != NULL;
}

/* Also checks ctime, which a program cannot set and which every write, copy and rename updates. */
static bool is_older_than(const struct stat *status, uint64_t binary_ns)
{
    return file_changed_ns(status) < binary_ns && file_modified_ns(status) < binary_ns;
}

static struct source_file *read_if_unchanged(struct program *program, Dwarf_Die *unit, const char *path)
{
    struct stat status;
    size_t size, header_size = 0;
    g_autofree char *text = NULL;
    const uint8_t *header = checksummed_header(program, unit, &header_size);
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size > MAX_SOURCE_SIZE ||
        (!header && !is_older_than(&status, program->parts.modified_ns)) ||
        !g_file_get_contents(path, &text, &size, NULL) || (header && !has_checksum_in(header, header_size, text, size)))
        return NULL;
    struct source_file *file = tokenize(text);
    file->has_checksum = header != NULL;
    return file;
}

static void free_file(void *pointer)
{
    struct source_file *file = pointer;
    if (!file)
        return;
    g_string_chunk_free(file->texts);
    g_hash_table_unref(file->bodies);
    g_free(file->tokens);
    g_free(file);
}

/* If no file is found, the Windows path remains, which cannot be opened. */
static const char *find_windows_source(const char *folder, const char *path)
{
    g_autofree char *whole = windows_path_join(folder, path);
    g_autoptr(GPtrArray) found = g_ptr_array_new_with_free_func(g_free);
    windows_path_find(whole, found);
    return intern(found->len ? found->pdata[0] : whole);
}

const char *source_file_path(Dwarf_Die *unit, const char *path)
{
    const char *folder = die_string(unit, DW_AT_comp_dir);
    if (folder && windows_path_is_absolute(folder))
        return find_windows_source(folder, path);
    if (path[0] != '/' && (!folder || folder[0] != '/'))
        return NULL;
    g_autofree char *whole = path[0] == '/' ? g_strdup(path) : g_build_filename(folder, path, NULL);
    return intern(whole);
}

const struct source_file *source_file_open(struct program *program, Dwarf_Die *unit, const char *path)
{
    /* Two units may have been compiled from different versions of one header. */
    g_autofree char *key = g_strdup_printf("%p %s", unit->addr, path);
    void *file;
    if (!program->sources)
        program->sources = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_file);
    if (!g_hash_table_lookup_extended(program->sources, key, NULL, &file))
        g_hash_table_insert(program->sources, g_steal_pointer(&key), file = read_if_unchanged(program, unit, path));
    return file;
}

const struct token *source_file_token(const struct source_file *file, uint64_t line, uint64_t column)
{
    size_t low = 1;
    for (size_t high = file->count - 1; low < high;) {
        size_t middle = low + (high - low) / 2;
        const struct token *token = &file->tokens[middle];
        if (token->line < line || (token->line == line && token->column + strlen(token->text) <= column))
            low = middle + 1;
        else
            high = middle;
    }
    const struct token *token = &file->tokens[low];
    return low < file->count - 1 && token->line == line && (!column || token->column <= column) ? token : NULL;
}

static bool is_declared_there(const struct source_file *file, Dwarf_Die *die)
{
    const char *name = die_name(die);
    uint64_t line = die_number(die, DW_AT_decl_line, 0);
    uint64_t column = die_number(die, DW_AT_decl_column, 0);
    if (!line || !(g_ascii_isalpha(name[0]) || name[0] == '_') || g_str_has_prefix(name, "operator") ||
        g_str_has_prefix(name, "__") || dwarf_hasattr_integrate(die, DW_AT_artificial))
        return true;
    const struct token *token = source_file_token(file, line, column);
    /* A name declared by a macro has the macro's position, and a C++ method has the position of its class name. */
    if (token && column && token_is_word(token) &&
        (token_is(token + 1, "(") || token_is(token + 1, "::") || token_is(token + 1, "<")))
        return true;
    for (; token && token->line == line; token = column ? NULL : token + 1)
        if (strlen(token->text) == strcspn(name, "<") && g_str_has_prefix(name, token->text))
            return true;
    return false;
}

/* NOLINTNEXTLINE(misc-no-recursion): bounded by MAX_DIE_DEPTH */
static bool declares_variables(const struct source_file *file, Dwarf_Die *scope, int depth)
{
    EACH_CHILD (die, scope)
        if ((die_is_variable(&die) && !is_declared_there(file, &die)) ||
            (dwarf_tag(&die) == DW_TAG_lexical_block && depth < MAX_DIE_DEPTH &&
             !declares_variables(file, &die, depth + 1)))
            return false;
    return true;
}

bool source_file_declares(const struct source_file *file, Dwarf_Die *function)
{
    Dwarf_Die origin = die_origin(function);
    return is_declared_there(file, &origin) && declares_variables(file, &origin, 0);
}
