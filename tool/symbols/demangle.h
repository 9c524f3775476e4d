/* Turns a symbol into the name that its author wrote. For the command only. */
#pragma once

/* Interned. C++ and Rust are demangled, and the marks of the compiler's clones (.cold, .constprop.0) go. */
const char *demangle_symbol(const char *symbol);
