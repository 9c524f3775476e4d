/* Sends calls that name glibc's allocator directly to our functions: __libc_malloc and its family, and what dlsym finds
 * through a library's handle. No allocation; no lock; not signal-safe. */
#pragma once

/* Changes nothing unless some object imports dlopen or one of those names. Once, at start-up, inside a critical
 * section. Needs next_ensure_found. */
void libc_symbols_redirect(void);
