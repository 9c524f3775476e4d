/* Recognises allocations made by the C and C++ standard libraries, and gives them readable type names. */
#pragma once

#include "tool/types/call_site.h"
#include "tool/types/inferred_type.h"

bool library_owns_file(const char *path);
/* Whether a function, variable or type is declared in a C++ standard library header. */
bool library_owns_die(Dwarf_Die *function);

/* If the call is in std::make_unique<T>, adds T as evidence. */
void library_add_evidence(struct call_site *site);

/* T if the call is in std::allocator<T>::allocate; otherwise NULL. */
struct type *library_allocated_type(struct call_site *site);
/* Renames internal types: a node after its container, and a make_shared block after its object. */
void library_rename(struct inferred_type *inferred);

/* Whether the function allocates only strings, as strdup does. If so, sets `inferred`. */
bool library_allocates_string(const struct program *program, const char *symbol, struct inferred_type *inferred);
