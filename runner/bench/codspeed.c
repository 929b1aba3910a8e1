#include "runner/bench/codspeed.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/error.h"
#include "common/clock.h"
#include "common/cursor.h"

#define FIFO_FOLDER "/tmp"
#define CONTROL_FIFO FIFO_FOLDER "/runner.ctl.fifo"
#define ANSWER_FIFO FIFO_FOLDER "/runner.ack.fifo"

#define PYTEST_PLUGIN "pytest-codspeed 4.3 or later"
#define NODE_PLUGINS "version 5.2 or later of CodSpeed's plugins for Node"

enum tag {
    TAG_CURRENT_BENCHMARK,
    TAG_START,
    TAG_STOP,
    TAG_ACK,
    TAG_PING,
    TAG_SET_INTEGRATION,
    TAG_ERROR,
    TAG_ADD_MARKER,
    TAG_SET_VERSION,
    TAG_GET_MODE,
    TAG_MODE,
};

enum { MODE_MEMORY = 2, PROTOCOL_VERSION = 2, MESSAGE_BYTES_MAX = 1 << 20 };

struct codspeed {
    int lock, control, answers;
    GByteArray *received;
    GArray *turns;
    guint named;
    uint64_t started_ns;
    uint64_t refused_version; /* or 0 */
    bool overlapped;
};

static int make_fifo(const char *path) {
    return (unlink(path) && errno != ENOENT) || mkfifo(path, 0600)
               ? -1
               : open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC | O_NOFOLLOW);
}

/* Opening a FIFO for writing fails unless somebody reads it. */
static bool has_other_server(void) {
    struct stat status;
    int fd = lstat(CONTROL_FIFO, &status) || !S_ISFIFO(status.st_mode)
                 ? -1
                 : open(CONTROL_FIFO, O_WRONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd >= 0) close(fd);
    return fd >= 0;
}

static void clear_turn(void *turn) { g_free(((struct region_turn *)turn)->name); }

struct codspeed *codspeed_new(GError **error) {
    struct codspeed *server = g_new(struct codspeed, 1);
    *server = (struct codspeed){.lock = open(FIFO_FOLDER, O_RDONLY | O_CLOEXEC),
                                .control = -1,
                                .answers = -1,
                                .received = g_byte_array_new(),
                                .turns = g_array_new(FALSE, FALSE, sizeof(struct region_turn))};
    g_array_set_clear_func(server->turns, clear_turn);
    if (flock(server->lock, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK) {
        say("waiting for another CodSpeed suite on this machine to end");
        flock(server->lock, LOCK_EX);
    }
    if (has_other_server())
        fail(error, "another program is serving " CONTROL_FIFO "; run this again when it has ended");
    else if ((server->control = make_fifo(CONTROL_FIFO)) < 0 ||
             (server->answers = make_fifo(ANSWER_FIFO)) < 0)
        fail(error, "cannot make " CONTROL_FIFO " and " ANSWER_FIFO ": %s", g_strerror(errno));
    else
        return server;
    codspeed_free(server);
    return NULL;
}

static void remove_fifo(int fd, const char *path) {
    if (fd < 0) return;
    unlink(path);
    close(fd);
}

void codspeed_free(struct codspeed *server) {
    if (!server) return;
    remove_fifo(server->control, CONTROL_FIFO);
    remove_fifo(server->answers, ANSWER_FIFO);
    close(server->lock);
    g_byte_array_unref(server->received);
    g_array_unref(server->turns);
    g_free(server);
}

static bool has_pytest_flag(char **command) {
    for (char **word = command; *word; word++)
        if (strstr(*word, "--codspeed")) return true;
    return false;
}

bool codspeed_detect(char **command, const char *directory) {
    if (has_pytest_flag(command)) return true;
    for (g_autofree char *folder = g_strdup(directory);; *strrchr(folder, '/') = '\0') {
        g_autofree char *plugins = g_strconcat(folder, "/node_modules/@codspeed", NULL);
        if (g_file_test(plugins, G_FILE_TEST_IS_DIR)) return true;
        if (!strchr(folder, '/')) return false;
    }
}

const char *codspeed_advice(char **command, const struct recorded_run *run) {
    if (has_pytest_flag(command)) return "It needs " PYTEST_PLUGIN ".";
    /* Each of the plugins for Node loads the addon of @codspeed/core. */
    return recorded_run_loaded(run, "/@codspeed/core/") ? "It needs " NODE_PLUGINS "." : NULL;
}

char **codspeed_environment(char **environment, const char *scratch_folder) {
    /* The plugins need these V8 flags, which NODE_OPTIONS refuses. */
    const char *flags = g_environ_getenv(environment, "MEMTRACK_V8_FLAGS");
    g_autofree char *all_flags = g_strconcat("--allow-natives-syntax --expose-gc ", flags, NULL);
    environment = g_environ_setenv(environment, "MEMTRACK_V8_FLAGS", all_flags, TRUE);
    environment = g_environ_setenv(environment, "CODSPEED_ENV", "runner", TRUE);
    environment = g_environ_setenv(environment, "CODSPEED_RUNNER_MODE", "memory", TRUE);
    return g_environ_setenv(environment, "CODSPEED_PROFILE_FOLDER", scratch_folder, TRUE);
}

int codspeed_fd(const struct codspeed *server) { return server->control; }

static bool name_turns(struct codspeed *server, struct cursor *message) {
    uint32_t pid = cursor_u32(message);
    uint64_t length = cursor_u64(message);
    const char *name = cursor_take(message, length);
    for (; name && server->named < server->turns->len; server->named++) {
        struct region_turn *turn = &g_array_index(server->turns, struct region_turn, server->named);
        turn->name = g_strndup(name, length);
        turn->pid = pid;
    }
    return name != NULL;
}

static enum tag take_message(struct codspeed *server, struct cursor *message) {
    switch (cursor_u32(message)) {
    case TAG_CURRENT_BENCHMARK:
        return name_turns(server, message) ? TAG_ACK : TAG_ERROR;
    case TAG_START:
        server->overlapped |= server->started_ns != 0;
        server->started_ns = clock_ticks(false);
        return TAG_ACK;
    case TAG_STOP: {
        struct region_turn turn = {.start_ns = server->started_ns, .stop_ns = clock_ticks(false)};
        if (turn.start_ns) g_array_append_val(server->turns, turn);
        server->started_ns = 0;
        return TAG_ACK;
    }
    case TAG_SET_VERSION: {
        uint64_t version = cursor_u64(message);
        if (version == PROTOCOL_VERSION) return TAG_ACK;
        server->refused_version = version;
        return TAG_ERROR;
    }
    case TAG_GET_MODE:
        return TAG_MODE;
    case TAG_PING:
    case TAG_SET_INTEGRATION:
    case TAG_ADD_MARKER:
        return TAG_ACK;
    default:
        return TAG_ERROR;
    }
}

void codspeed_serve(struct codspeed *server, struct run_control *control) {
    uint8_t buffer[4096];
    ssize_t count = read(server->control, buffer, sizeof buffer);
    if (count > 0) g_byte_array_append(server->received, buffer, (guint)count);
    while (true) {
        struct cursor stream = cursor_over(server->received->data, server->received->len);
        uint32_t size = cursor_u32(&stream);
        const void *bytes = cursor_take(&stream, size);
        if (size > MESSAGE_BYTES_MAX) g_byte_array_set_size(server->received, 0);
        if (stream.failed || size > MESSAGE_BYTES_MAX) return;

        struct cursor message = cursor_over(bytes, size);
        enum tag tag = take_message(server, &message);
        if (control) control->census = server->started_ns ? CENSUS_ON + 1 + server->turns->len : CENSUS_IDLE;
        if (control) run_end_held_time(control);
        uint32_t answer[] = {tag == TAG_MODE ? 8 : 4, tag, MODE_MEMORY};
        if (write(server->answers, answer, 4 + answer[0]) < 0)
            say("cannot answer the benchmark: %s", g_strerror(errno));
        g_byte_array_remove_range(server->received, 0, 4 + size);
    }
}

void codspeed_explain_failure(const struct codspeed *server, GError **error) {
    if (!server || !server->refused_version) return;
    g_autoptr(GError) failure = g_steal_pointer(error);
    fail(
        error, "%s: its plugin speaks version %" PRIu64 " of CodSpeed's protocol, and not %d. It needs %s",
        failure->message, server->refused_version, PROTOCOL_VERSION,
        server->refused_version < PROTOCOL_VERSION ? PYTEST_PLUGIN ", or " NODE_PLUGINS : "a newer memtrack");
}

GArray *codspeed_turns(struct codspeed *server, GError **error) {
    /* Start and Stop carry no pid, so those of parallel workers cannot be told apart. */
    if (server->overlapped)
        fail(error, "a benchmark started before the last one had stopped; run the suite with one worker");
    else if (server->started_ns)
        fail(error, "a benchmark started and never stopped");
    else if (server->named < server->turns->len)
        fail(error, "a benchmark stopped and never gave its name");
    else
        return g_array_ref(server->turns);
    return NULL;
}
