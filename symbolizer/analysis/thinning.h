/* Replaces the samples of RSS, pages and the clock up to a time by a few that say nearly the same. */
#pragma once

#include "symbolizer/profile/profile.h"

typedef void metadata_sink(const struct metadata *metadata, void *context);

struct thinning;

struct thinning *thinning_new(const struct profile *profile, uint64_t until);
void thinning_free(struct thinning *thinning);

/* Gives the records that stand for the collector's older samples. */
void thinning_summarise(const struct thinning *thinning, metadata_sink *sink, void *context);
/* Gives those of a chunk's records that are to stay. */
void thinning_filter(struct thinning *thinning, struct cursor records, metadata_sink *sink, void *context);
