/* Finds and decodes the entries of a loaded object's .eh_frame. Damaged tables make a read fail, and nothing outside
 * the object is read. Any thread; no allocation; no lock; signal-safe. */
#pragma once

#include "os/loader.h"

/* Reads from `at` to `end`. Past the end it gives zeros, and sets `has_failed`. */
struct eh_reader {
    uintptr_t at, end;
    bool has_failed;
};

uint64_t eh_read_unsigned(struct eh_reader *reader, size_t size);
int64_t eh_read_signed(struct eh_reader *reader, size_t size);
uint64_t eh_read_uleb128(struct eh_reader *reader);
int64_t eh_read_sleb128(struct eh_reader *reader);
/* `encoding` is a DW_EH_PE_ value. */
uintptr_t eh_read_pointer(struct eh_reader *reader, uint8_t encoding);
/* Skips `size` bytes, and returns a reader of them. */
struct eh_reader eh_read_part(struct eh_reader *reader, uint64_t size);

/* A function's FDE (frame description entry), with what it inherits from its CIE (common information entry). */
struct eh_function {
    uintptr_t start, end;
    struct eh_reader initial_instructions, instructions;
    uint64_t code_alignment;
    int64_t data_alignment;
    uint64_t return_register;
    uint8_t pointer_encoding, lsda_encoding;
    struct eh_reader augmentation; /* the address of its exception table (LSDA), if it has one */
};

/* False if no FDE covers `address`. */
bool eh_frame_find(const struct os_object *object, uintptr_t address, struct eh_function *function);

/* The start of the last function that starts at or before `address`, or else of the first. 0 if there is no table. */
uintptr_t eh_frame_function_start(const struct os_object *object, uintptr_t address);
/* The start of each function in turn, and then 0. */
uintptr_t eh_frame_nth_start(const struct os_object *object, uint32_t position);
