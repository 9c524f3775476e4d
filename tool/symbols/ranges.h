/* Maps addresses to values through a sorted list of ranges, which may overlap. */
#pragma once

#include <glib.h>
#include <stdint.h>

struct range {
    uint64_t start, end;
    uint64_t value;
    uint64_t max_end; /* the greatest end of this range and all before it */
};

GArray *ranges_new(void);
void ranges_add(GArray *ranges, uint64_t start, uint64_t end, uint64_t value);
void ranges_sort(GArray *ranges);

/* A range that contains `address`, or NULL. Prefers the one that starts last, and then the one added last. */
const struct range *ranges_find(const GArray *ranges, uint64_t address);
/* The next range after `found` that contains `address`, in the same order of preference, or NULL. */
const struct range *ranges_find_next(const GArray *ranges, const struct range *found, uint64_t address);
