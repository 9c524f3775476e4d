/* What the code above os/ has to know about the operating system when it is compiled. Each system has a header that
 * defines all of this. The conditions are constants, so code behind a false one need not be linked.
 *
 *   OS_NAME                  for messages
 *   OS_PATH_SIZE             the size of the longest path, which is UTF-8 with forward slashes
 *   OS_HAS_COMMAND           whether the spall-alloc command runs there
 *   OS_HAS_FORK              whether a process can start as a copy of another
 *   OS_REPLACES_OPEN_FILES   whether a file that is open or loaded can be deleted or replaced
 *   OS_SHARES_DESCRIPTORS    whether programs close or replace descriptors that they did not open
 *   OS_EXIT_STATUS(value)    the part of exit's argument that a parent gets
 *   OS_EXPORT, OS_HIDDEN     on a function that programs may call, and on a variable's declaration
 *   OS_THREAD_LOCAL          on a variable that each thread has a copy of. In portable code its name ends in _tls
 *   OS_THIS_THREAD(name)     the calling thread's copy. A macro with the rest of the name stands for this
 *   OS_PRINTF_STYLE, OS_FIRST_BYTE_SYMBOL, OS_END_OF_CODE_SYMBOL   the toolchain's names for these */
#pragma once

#ifdef _WIN32
#include "os/windows/system.h"
#else
#include "os/linux/system.h"
#endif
