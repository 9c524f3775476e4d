#include "tool/symbols/pe/pdb.h"

#include <inttypes.h>
#include <unistd.h>

#include "tool/symbols/demangle.h"
#include "tool/symbols/pe/llvm_tool.h"
#include "tool/symbols/pe/pdb_stub.h"
#include "tool/symbols/pe/windows_path.h"
#include "tool/symbols/ranges.h"

struct pdb {
    const GArray *functions;
    const char *path;
    struct llvm_tool *symbolizer; /* started at the first question */
    bool has_microsoft_names;     /* which only LLVM demangles. We do the others, so that they read as on Linux */
    bool has_inlined_frames, has_doubtful_lines, has_failed;
    const char *problem;
};

struct pdb *pdb_open(const char *path, const GArray *functions)
{
    g_autofree char *absolute = realpath(path, NULL);
    return g_memdup2(&(struct pdb){.functions = functions, .path = intern(absolute ? absolute : path)},
                     sizeof(struct pdb));
}

void pdb_close(struct pdb *pdb)
{
    if (pdb)
        llvm_tool_end(pdb->symbolizer);
    g_free(pdb);
}

static void fail(struct pdb *pdb, const char *cause)
{
    g_autofree char *text = g_strdup_printf("%s %s", pdb->path, cause);
    pdb->problem = intern(text);
    pdb->has_failed = true;
    g_clear_pointer(&pdb->symbolizer, llvm_tool_end);
}

static void fail_as_damaged(struct pdb *pdb)
{
    fail(pdb, "made LLVM fail or stop answering, so it is probably damaged; copy or build it again");
}

/* `position` is FILE:LINE:COLUMN. What is unknown is `??`. */
static struct source_frame parse_frame(const char *function, const char *position)
{
    g_autofree char *file = g_strdup(position);
    uint32_t line = 0;
    for (int i = 0; i < 2; i++) {
        char *colon = strrchr(file, ':');
        if (colon) {
            line = (uint32_t)g_ascii_strtoull(colon + 1, NULL, 10);
            *colon = '\0';
        }
    }
    bool is_absolute = file[0] == '/' || windows_path_is_absolute(file);
    g_autofree char *whole = is_absolute ? windows_path_join("", file) : g_strdup(g_strdelimit(file, "\\", '/'));
    return (struct source_frame){.function = strcmp(function, "??") == 0 ? NULL : function,
                                 .file = intern(strcmp(file, "??") == 0 ? "" : whole),
                                 .line = line};
}

/* The answer is two lines for each frame, and then an empty one. Names are left as they come. */
static bool exchange(struct llvm_tool *symbolizer, uint64_t address, GArray *frames)
{
    g_autofree char *question = g_strdup_printf("0x%" PRIx64 "\n", address);
    const char *line = llvm_tool_write(symbolizer, question) ? llvm_tool_read_line(symbolizer) : NULL;
    /* A function's name may be empty, so the first line never ends the answer. */
    for (bool is_first = true; line && (line[0] || is_first); is_first = false) {
        const char *function = intern(line), *position = llvm_tool_read_line(symbolizer);
        if (!position)
            return false;
        g_array_append_vals(frames, (struct source_frame[]){parse_frame(function, position)}, 1);
        line = llvm_tool_read_line(symbolizer);
    }
    return line && !llvm_tool_has_complained(symbolizer);
}

static void start_symbolizer(struct pdb *pdb)
{
    const char *command[] = {"llvm-symbolizer",
                             "--obj",
                             LLVM_TOOL_FILE,
                             "--inlines",
                             pdb->has_microsoft_names ? "--demangle" : "--no-demangle",
                             NULL};
    int stub = pdb_stub_create(pdb->path);
    if (stub < 0) {
        fail(pdb, "could not be opened: there is no memory, or no descriptor, to spare");
        return;
    }
    pdb->symbolizer = llvm_tool_start(command, stub);
    llvm_tool_allow_for(pdb->symbolizer, pdb->path);
    pdb->has_failed = !pdb->symbolizer;
    close(stub);
}

/* Returns the outermost frame, which is zero if there was no answer. */
static struct source_frame ask(struct pdb *pdb, uint64_t address, GArray *frames)
{
    g_array_set_size(frames, 0);
    if (!pdb->symbolizer && !pdb->has_failed)
        start_symbolizer(pdb);
    if (pdb->symbolizer && !exchange(pdb->symbolizer, address, frames))
        fail_as_damaged(pdb);
    return pdb->has_failed ? (struct source_frame){0} : g_array_index(frames, struct source_frame, frames->len - 1);
}

/* For code without debug information, LLVM gives the nearest public symbol before it. That is its name only if the
 * symbol starts where the unwind table says that the function does. */
static bool is_own_name(struct pdb *pdb, uint64_t address, const char *name)
{
    const struct range *function = ranges_find(pdb->functions, address);
    g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(struct source_frame));
    return function && ask(pdb, function->start, frames).function == name &&
           ask(pdb, function->start - 1, frames).function != name;
}

void pdb_frames_at(struct pdb *pdb, uint64_t address, GArray *frames)
{
    g_autoptr(GArray) found = g_array_new(FALSE, FALSE, sizeof(struct source_frame));
    struct source_frame outermost = ask(pdb, address, found);
    if (outermost.function && outermost.function[0] == '?' && !pdb->has_microsoft_names) {
        pdb->has_microsoft_names = true;
        g_clear_pointer(&pdb->symbolizer, llvm_tool_end);
        outermost = ask(pdb, address, found);
    }
    if (!outermost.function || (!outermost.line && !is_own_name(pdb, address, outermost.function)))
        return;
    if (found->len > 1 && !pdb->has_inlined_frames) {
        pdb->has_inlined_frames = true;
        pdb->has_doubtful_lines = !llvm_tool_reads_inlined_lines();
    }
    EACH_ELEMENT (struct source_frame, frame, found)
        frame->function = frame->function ? demangle_symbol(frame->function) : NULL;
    g_array_append_vals(frames, found->data, found->len);
}

/* The name in a line such as "  52 | S_GPROC32 [size = 44] `main`", or "inlinee = 0x1002 (grow), parent = 52". */
static char *function_in_dump(const char *line)
{
    const char *start = NULL, *end = NULL;
    if (strstr(line, "PROC32 [") || strstr(line, "PROC32_ID [") || strstr(line, "| S_PUB32 [")) {
        start = strchr(line, '`');
        end = strrchr(line, '`');
    } else if (strstr(line, " inlinee = ")) {
        start = strchr(line, '(');
        end = g_strrstr(line, "), parent");
    }
    return start && end > start ? g_strndup(start + 1, (size_t)(end - start - 1)) : NULL;
}

bool pdb_each_function(struct pdb *pdb, function_visitor *visit, void *context)
{
    struct llvm_tool *dump =
        llvm_tool_start((const char *[]){"llvm-pdbutil", "dump", "--symbols", "--publics", pdb->path, NULL}, -1);
    llvm_tool_allow_for(dump, pdb->path);
    bool is_done = false;
    for (const char *line; dump && !is_done && (line = llvm_tool_read_line(dump));) {
        g_autofree char *name = function_in_dump(line);
        /* The next line tells a public function from a variable. */
        if (strstr(line, "| S_PUB32 [") && (!(line = llvm_tool_read_line(dump)) || !strstr(line, "function")))
            continue;
        is_done = name && visit(context, &(struct source_frame){.function = demangle_symbol(name), .file = ""});
    }
    if (dump && llvm_tool_has_complained(dump))
        fail_as_damaged(pdb);
    pdb->has_failed |= !dump;
    llvm_tool_end(dump);
    return is_done;
}

const char *pdb_problem(const struct pdb *pdb)
{
    return pdb->problem;
}

bool pdb_is_readable(const struct pdb *pdb)
{
    return !pdb->has_failed && !pdb->has_doubtful_lines;
}
