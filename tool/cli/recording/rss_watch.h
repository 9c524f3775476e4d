/* `run` reads the RSS of every recorded process on a timer, since the library can read it only at events. */
#pragma once

#include "format/directory/create.h"
#include "settings/settings.h"

/* `shared` is a view of the manifest, or NULL where that cannot be mapped. Returns NULL if nothing can be read. */
struct rss_watch *rss_watch_new(const struct capture_directory *directory, struct manifest *shared,
                                const struct settings *settings);
void rss_watch_free(struct rss_watch *watch);

/* Call it ten times a second or more. It does only the work that is due, and with many processes that is due less
 * often, so that it takes about 1% of a processor at most. */
void rss_watch_poll(struct rss_watch *watch);
