#include "symbolizer/debug_files/debuginfod.h"

#include <dlfcn.h>
#include <errno.h>
#include <unistd.h>

#include "base/error.h"

#define SERVERS_VARIABLE "DEBUGINFOD_URLS"

struct debuginfod {
    void *session;
    int (*find[DOWNLOAD_KIND_COUNT])(void *session, const unsigned char *id, int id_size, char **path);
    void (*end)(void *session);
    GMutex lock;
    GHashTable *answers[DOWNLOAD_KIND_COUNT]; /* build-id as GBytes -> path or NULL */
    bool failure_reported, has_servers;
};

struct debuginfod *debuginfod_new(GError **error) {
    const char *urls = g_getenv(SERVERS_VARIABLE);
    if (!urls || !urls[strspn(urls, " ")]) {
        fail(error,
             "--debuginfod needs a server, but DEBUGINFOD_URLS is not set; set it to the server's URL");
        return NULL;
    }
    /* Never closed, since curl and its TLS library leave exit handlers behind. */
    void *library = dlopen("libdebuginfod.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!library) {
        fail(error, "--debuginfod needs libdebuginfod (Debian: libdebuginfod1): %s", dlerror());
        return NULL;
    }
    g_autofree struct debuginfod *client = g_new0(struct debuginfod, 1);
    void *(*begin)(void) = dlsym(library, "debuginfod_begin");
    client->find[DOWNLOAD_DEBUG_FILE] = dlsym(library, "debuginfod_find_debuginfo");
    client->find[DOWNLOAD_ORIGINAL] = dlsym(library, "debuginfod_find_executable");
    client->end = dlsym(library, "debuginfod_end");
    if (begin && client->find[DOWNLOAD_DEBUG_FILE] && client->find[DOWNLOAD_ORIGINAL] && client->end)
        client->session = begin();
    if (!client->session) {
        fail(error, "--debuginfod cannot start libdebuginfod.so.1; reinstall it, or use --search-path");
        return NULL;
    }
    client->has_servers = true;
    g_mutex_init(&client->lock);
    for (size_t i = 0; i < DOWNLOAD_KIND_COUNT; i++)
        client->answers[i] =
            g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, free);
    return g_steal_pointer(&client);
}

void debuginfod_free(struct debuginfod *client) {
    client->end(client->session);
    for (size_t i = 0; i < DOWNLOAD_KIND_COUNT; i++) g_hash_table_unref(client->answers[i]);
    g_mutex_clear(&client->lock);
    g_free(client);
}

/* A name server that stalls makes the host unreachable. */
static bool is_silence(int answer) { return answer == -ETIME || answer == -EHOSTUNREACH; }

/*
 * The library reads its servers from the environment for each query. Another thread may read the environment
 * meanwhile, since glibc replaces a variable that exists by one store, and keeps the old text.
 */
static void set_servers(const char *urls) { g_setenv(SERVERS_VARIABLE, urls, TRUE); }

/* Asks for a file that nobody has. The library would answer from its cache if it had been asked for before.
 */
static bool answers_alone(struct debuginfod *client, const char *url) {
    guint32 id[] = {g_random_int(), g_random_int(), g_random_int(), g_random_int()};
    set_servers(url);
    int fd = client->find[DOWNLOAD_DEBUG_FILE](client->session, (const unsigned char *)id, sizeof id, NULL);
    if (fd >= 0) close(fd);
    return !is_silence(fd);
}

/* The library waits for all servers whenever none has a file, and does not tell which one was silent. */
static void drop_silent_servers(struct debuginfod *client, int answer) {
    g_autofree char *list = g_strstrip(g_strdup(g_getenv(SERVERS_VARIABLE)));
    g_auto(GStrv) urls = g_strsplit(list, " ", -1);
    g_autoptr(GString) kept = g_string_new(NULL);
    for (char **url = urls; *url; url++) {
        if (!**url) continue;
        if (urls[1] && answers_alone(client, *url)) {
            g_string_append_printf(kept, "%s ", *url);
            continue;
        }
        g_autoptr(GUri) uri = g_uri_parse(*url, G_URI_FLAGS_NONE, NULL);
        g_autofree char *shown = uri ? g_uri_to_string_partial(uri, G_URI_HIDE_USERINFO) : g_strdup(*url);
        say("the debuginfod server %s %s, so it is not asked again; check " SERVERS_VARIABLE, shown,
            answer == -ETIME ? "timed out" : "cannot be reached");
        client->failure_reported = true;
    }
    set_servers(kept->str);
    client->has_servers = kept->len;
}

const char *debuginfod_download(struct debuginfod *client, enum download_kind kind,
                                const struct module_identity *identity) {
    if (!identity->build_id_size) return NULL;
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&client->lock);
    g_autoptr(GBytes) id = g_bytes_new(identity->build_id, identity->build_id_size);
    char *path = NULL;
    if (g_hash_table_lookup_extended(client->answers[kind], id, NULL, (void **)&path) || !client->has_servers)
        return path;
    int fd = client->find[kind](client->session, identity->build_id, (int)identity->build_id_size, &path);
    if (is_silence(fd)) drop_silent_servers(client, fd);
    if (fd >= 0) {
        close(fd);
    } else if (fd != -ENOENT && !client->failure_reported) {
        client->failure_reported = true;
        say("a download from debuginfod failed: %s; check " SERVERS_VARIABLE, g_strerror(-fd));
    }
    g_hash_table_insert(client->answers[kind], g_steal_pointer(&id), path);
    return path;
}
