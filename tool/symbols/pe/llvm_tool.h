/* Runs one of LLVM's programs as a child, and talks to it in lines of text. They are needed only for PDB files, and a
 * file that crashes one does no harm to the command. */
#pragma once

#include <stdbool.h>

#define LLVM_TOOL_FILE "/proc/self/fd/3"

/* `arguments[0]` is the program's name without a version. `fd` is -1, or a file that it can open as LLVM_TOOL_FILE.
 * Returns NULL if it is not installed or cannot be started. */
struct llvm_tool *llvm_tool_start(const char *const *arguments, int fd);
void llvm_tool_end(struct llvm_tool *tool);

/* Gives it more time for each answer, by the size of the file that it has to read. `tool` may be NULL. */
void llvm_tool_allow_for(struct llvm_tool *tool, const char *path);

/* For a short line, which cannot fill the buffer. */
bool llvm_tool_write(struct llvm_tool *tool, const char *text);
/* The next line without its end, valid until the next call. NULL if the program has ended or has stopped answering. */
const char *llvm_tool_read_line(struct llvm_tool *tool);
/* Whether it has printed an error message so far. */
bool llvm_tool_has_complained(const struct llvm_tool *tool);

/* False if llvm-symbolizer is one that often gives an inlined frame the line of the statement after its own. */
bool llvm_tool_reads_inlined_lines(void);

/* Says which program was needed and is missing or too old, and how to get it. NULL if none. */
const char *llvm_tool_error(void);
