/*
 * Downloads by build-id from the servers in DEBUGINFOD_URLS. libdebuginfod brings curl and TLS with it, so
 * it is loaded only when a user asks for it. Thread-safe.
 */
#pragma once

#include <glib.h>

#include "common/module_key.h"

struct debuginfod;

enum download_kind { DOWNLOAD_DEBUG_FILE, DOWNLOAD_ORIGINAL, DOWNLOAD_KIND_COUNT };

/* Fails if no server is named or the library is missing. Makes no connection. */
struct debuginfod *debuginfod_new(GError **error);
void debuginfod_free(struct debuginfod *client);

/*
 * Returns a path in the library's cache, which the client owns, or NULL. Asks for each file once. A server
 * that stalls is taken out of this process's DEBUGINFOD_URLS.
 */
const char *debuginfod_download(struct debuginfod *client, enum download_kind kind,
                                const struct module_identity *identity);
