/* The ways in which pprof_fit.c can merge a profile's rows. Each takes an array of struct pprof_row. */
#pragma once

#include "tool/export/pprof_fit.h"

#define EACH_ROW(row, rows)                                                                                            \
    for (struct pprof_row *row = (void *)(rows)->data;                                                                 \
         row && row < (struct pprof_row *)(void *)(rows)->data + (rows)->len; row++)

/* Each includes the ones before it. */
enum pprof_merging { MERGE_EQUAL, MERGE_SIZES, MERGE_THREADS };

/* Sums the rows that differ only in what `merging` names, and says whether there were any. A label that differed
 * becomes "several", or Node[] for arrays of one type. */
bool pprof_merge_rows(GArray *rows, enum pprof_merging merging);

/* Sorts by each row's largest share of any of the four totals, largest first. */
void pprof_sort_rows(GArray *rows);

/* A continuous profiler makes a time series of each label value. These two return how many values they replaced. */
/* Node[1], Node[2] and so on become Node[], if there are more than `max_lengths` of them. */
unsigned pprof_limit_array_lengths(GArray *rows, unsigned max_lengths);
/* Past `max_values` of the label at this offset in a row, those of the later rows become "several". */
unsigned pprof_limit_label(GArray *rows, size_t label_offset, unsigned max_values);
