/* Gives type inference the code, symbols and imports of one executable or library, and owns its caches.
 * Addresses exclude the load bias, and include the image base of a PE file. */
#pragma once

#include "tool/symbols/binary.h"
#include "tool/types/decoder.h"
#include "tool/types/type.h"

struct program {
    struct binary_parts parts;
    Elf *elf;
    const struct calling_convention *convention;
    bool is_libc;
    bool has_code; /* false if only a separate debug file was found */
    struct catalog *catalog;
    GHashTable *imports;   /* imported symbols, by the address of their GOT slot */
    GHashTable *addresses; /* of symbols, by name */
    GHashTable *vtables;   /* vtable symbols, by each address that an object's vtable pointer may hold */
    GHashTable *routines;  /* cache for routine.c */
    size_t cached_instructions;
    GHashTable *sites;   /* cache for call_site.c */
    GHashTable *sources; /* cache for source_file.c */
    GHashTable *states;  /* cache for inference_state.c */
    struct inference *first_state;
};

/* The binary must outlive it. */
struct program *program_new(const struct binary *binary, const char *file_name);
void program_free(struct program *program);

/* Appends to an array of struct instruction. */
bool program_decode(struct program *program, uint64_t start, uint64_t end, GArray *instructions);

struct callee {
    const char *symbol; /* mangled; "" if the call is indirect */
    uint64_t address;   /* 0 unless it is in this binary */
};

/* The target of a call or jump, looking through any PLT stub. */
struct callee program_callee(struct program *program, const struct instruction *call);

/* Whether functions of different names share the code at `address`. */
bool program_is_folded(struct program *program, uint64_t address);

/* 0 if this binary does not define the symbol. */
uint64_t program_address_of(struct program *program, const char *symbol);
/* The address that the loader stores in a GOT slot, if this binary defines the symbol; otherwise 0. */
uint64_t program_slot_target(struct program *program, uint64_t slot);
/* The demangled name of the class whose vtable pointer is `address`, or NULL. */
const char *program_class_of_vtable(struct program *program, uint64_t address);
