/* Runs one of LLVM's programs as a child, and talks to it in lines of text. They are needed only for PDB files, and a
 * file that crashes one does no harm to the command. */
#pragma once

#include <stdbool.h>

/* `arguments[0]` is the program's name without a version. NULL if it is not installed or cannot be started. */
struct llvm_tool *llvm_tool_start(const char *const *arguments);
void llvm_tool_end(struct llvm_tool *tool);

/* For a short line, which cannot fill the buffer. */
bool llvm_tool_write(struct llvm_tool *tool, const char *text);
/* The next line without its end, valid until the next call. NULL if the program has ended or has stopped answering. */
const char *llvm_tool_read_line(struct llvm_tool *tool);
/* Whether it has printed an error message so far. */
bool llvm_tool_has_complained(const struct llvm_tool *tool);

/* Says which program was needed and is missing, and how to get it. NULL if none. */
const char *llvm_tool_error(void);
