/* One executable or library, with what inference has learnt of it. Addresses are the file's own. */
#pragma once

#include "tool/symbols/binary.h"
#include "tool/types/decoder.h"
#include "tool/types/type.h"

struct program {
    struct binary_parts parts;
    Elf *elf;
    struct catalog *catalog;
    GHashTable *imports;   /* the symbol that the loader puts in a slot, by the slot's address */
    GHashTable *addresses; /* of symbols, by name */
    GHashTable *vtables;   /* their symbols, by each address in them that an object may point to */
    GHashTable *routines;  /* routine.c's */
    size_t cached_instructions;
    GHashTable *sites;   /* call_site.c's */
    GHashTable *sources; /* source_file.c's */
};

/* The binary must outlive it. */
struct program *program_new(const struct binary *binary);
void program_free(struct program *program);

/* Appends to an array of struct instruction. */
bool program_decode(struct program *program, uint64_t start, uint64_t end, GArray *instructions);

struct callee {
    const char *symbol; /* as the linker has it; "" if the call is indirect */
    uint64_t address;   /* 0 unless it is in this binary */
};

/* What a call or jump leads to, through any stub. */
struct callee program_callee(struct program *program, const struct instruction *call);

/* Whether functions of different names share the code at `address`. */
bool program_is_folded(struct program *program, uint64_t address);

/* 0 if it is not defined here. */
uint64_t program_address_of(struct program *program, const char *symbol);
/* The address that the loader puts in a slot, if it is of something in this binary; otherwise 0. */
uint64_t program_slot_target(struct program *program, uint64_t slot);
/* The demangled name of the class whose objects start with `address`, or NULL. */
const char *program_class_of_vtable(struct program *program, uint64_t address);
