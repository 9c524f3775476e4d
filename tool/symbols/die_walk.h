/* Visits every entry of a DWARF unit, parents before children. A unit of C++ has hundreds of thousands, and libdw
 * decodes an entry's abbreviation again at each call. This works out once for each abbreviation how to step over it. */
#pragma once

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct die_walk {
    Dwarf_Die die;
    int tag;
    int depth; /* 0 for a child of the unit's own entry */

    /* Private. */
    const struct abbreviation *abbreviation; /* of `die` */
    GPtrArray *abbreviations;                /* by code */
    struct abbreviation *uncached;
    const uint8_t *next, *end;
    int next_depth, deepest_visited;
    uint8_t address_size, offset_size, reference_size;
};

/* Starts before the first child of the unit that contains `die`. */
void die_walk_begin(struct die_walk *walk, Dwarf_Die *die);
/* False at the end of the unit, or where it is damaged. The walk's memory is then freed, so always walk to the end. */
bool die_walk_next(struct die_walk *walk);

static inline void die_walk_skip_children(struct die_walk *walk)
{
    walk->deepest_visited = walk->depth;
}

/* As dwarf_hasattr, for the current entry. */
bool die_walk_has(struct die_walk *walk, unsigned attribute);

static inline bool die_walk_has_code(struct die_walk *walk)
{
    return die_walk_has(walk, DW_AT_low_pc) || die_walk_has(walk, DW_AT_ranges);
}
