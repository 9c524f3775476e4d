/* Writes a gzipped pprof heap profile. Texts are valid UTF-8. For the command only. */
#pragma once

#include <glib.h>

#include "format/output.h"

enum { PPROF_VALUES = 4 };

struct pprof_frame {
    const char *function, *file;
    uint32_t line;
};

struct pprof_sample {
    double values[PPROF_VALUES]; /* alloc_objects, alloc_space, inuse_objects, inuse_space; already scaled */
    const GArray *frames;        /* innermost first */
    const char *type, *thread, *process;
    uint64_t size;
};

struct pprof_writer *pprof_start(void);
void pprof_add_sample(struct pprof_writer *writer, const struct pprof_sample *sample);
void pprof_add_comment(struct pprof_writer *writer, const char *text);
/* Frees the writer. */
void pprof_finish(struct pprof_writer *writer, struct output *output, uint64_t start_wall_ns, uint64_t duration_ns,
                  double period_bytes);
