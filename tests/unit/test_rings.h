/* For the tests of rings: a run in a temporary folder, with one ring file whose segments are a page each. */
#pragma once

#include <ftw.h>
#include <glib.h>
#include <stdio.h>
#include <unistd.h>

#include "common/ring_file.h"
#include "tests/unit/suite.h"

enum { RINGS = 40 };

static char *profile_folder;
static struct run run;
static struct ring_file ring_file;

static inline void set_up(void) {
    profile_folder = g_dir_make_tmp("memtrack-test-XXXXXX", NULL);
    ck_assert_int_eq(run_create(&(struct settings){.output = profile_folder}, &run), 0);
    uint16_t page_kib = (uint16_t)(getpagesize() / 1024);
    struct ring_file_geometry geometry = {RINGS, page_kib, {page_kib, page_kib}};
    g_autofree char *header = g_malloc0(getpagesize());
    memcpy(header, &geometry, sizeof geometry);
    char path[PATH_MAX];
    ck_assert(g_file_set_contents_full(ring_file_path(&run, 0, path), header, getpagesize(), 0, 0600, NULL));
    ck_assert_int_eq(ring_file_open(&run, 0, &ring_file), 0);
}

static inline int remove_entry(const char *path, const struct stat *status G_GNUC_UNUSED,
                               int type G_GNUC_UNUSED, struct FTW *walk G_GNUC_UNUSED) {
    return remove(path);
}

static inline void tear_down(void) {
    ring_file_close(&ring_file);
    ck_assert_int_eq(nftw(profile_folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS), 0);
    g_free(profile_folder);
}
