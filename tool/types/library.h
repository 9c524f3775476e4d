/* What is known of the C and C++ standard libraries. */
#pragma once

#include "tool/types/call_site.h"
#include "tool/types/inferred_type.h"

bool library_owns_file(const char *path);
/* Also of a variable. */
bool library_owns_die(Dwarf_Die *function);

/* The type of a std::make_unique. */
void library_add_evidence(struct call_site *site);

/* The type that the site's std::allocator is for, or NULL. */
struct type *library_allocated_type(struct call_site *site);
/* Names a container's node by the container, and what make_shared allocates by the object. */
void library_rename(struct inferred_type *inferred);

/* Whether all that a function allocates is text, and if so the verdict on that. */
bool library_allocates_string(const char *symbol, struct inferred_type *inferred);
