/* The parts of .eh_frame that we read without libunwind. Any thread; no allocation; signal-safe. */
#pragma once

#include "os/loader.h"

/* The sorted table in .eh_frame_hdr, in the one encoding that linkers write. Offsets count from its start. */
struct unwind_index {
    uint8_t version, pointer_encoding, count_encoding, entry_encoding;
    int32_t tables;
    uint32_t count;
    struct unwind_entry {
        int32_t function, description;
    } entries[];
};

/* NULL if the object has none that can be used. */
const struct unwind_index *unwind_index_of(const struct os_object *object);

/* The last entry that starts at or before `address`, or else the first. */
const struct unwind_entry *unwind_index_find(const struct unwind_index *index, uintptr_t address);

/* Before 1.7, libunwind gives up at the instruction that marks a return address as signed. We remove signatures
 * from all of them, so it need not know. `word` has been read at `word_address`, for the function around
 * `code_address`; it is returned with any such instruction turned into one that does nothing. */
uint64_t unwind_table_hide_signing(const struct os_object *object, uintptr_t code_address, uintptr_t word_address,
                                   uint64_t word);
