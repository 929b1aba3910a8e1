#include "runner/scan/holders.h"

#include "base/error.h"
#include "base/page_runs.h"
#include "runner/scan/inject.h"
#include "runner/scan/remote.h"
#include "runner/scan/tracee.h"

enum { PATIENCE_MS = 5000, LOOK_AGAIN_US = 1000, ANSWER_PATIENCE_MS = 50, HOLDERS_MAX = 4096 };

#define NO_PATHS "A runtime's objects have no paths, because "

/* The list can change while it is read. */
static GArray *read_holders(const struct capture *capture, uint64_t desk) {
    GArray *holders = g_array_new(FALSE, FALSE, sizeof(struct scan_holder));
    struct scan_holder holder = {0};
    remote_read(capture->proc_id, desk + offsetof(struct scan_desk, holders), (void *)&holder.next,
                sizeof holder.next);
    while (holder.next && holders->len < HOLDERS_MAX &&
           remote_read(capture->proc_id, holder.next, &holder, sizeof holder))
        g_array_append_val(holders, holder);
    return holders;
}

static bool has_been_asked(struct capture *capture, uint64_t desk, uint32_t turn) {
    for (uint64_t deadline = sys_deadline(ANSWER_PATIENCE_MS); sys_coarse_ns() < deadline;
         g_usleep(LOOK_AGAIN_US))
        if (remote_read(capture->proc_id, desk, &capture->desk, sizeof capture->desk) &&
            capture->desk.asked_turn == turn)
            return true;
    return false;
}

static bool ask(struct capture *capture, uint64_t desk, uint32_t turn) {
    int error = -EAGAIN;
    for (uint64_t deadline = sys_deadline(PATIENCE_MS);
         error == -EAGAIN && !capture->desk.is_confined && sys_coarse_ns() < deadline;
         g_usleep(LOOK_AGAIN_US)) {
        error = inject_call(capture->proc_id, capture->desk.ask_holders, 0);
        if (!error && has_been_asked(capture, desk, turn)) return true;
        if (!error) error = -EAGAIN;
    }
    if (capture->desk.is_confined)
        warn(capture->notes, NO_PATHS "the process has a seccomp filter.");
    else if (error == -ENOEXEC)
        warn(capture->notes, NO_PATHS "the kernel does not let a tracer write to the process's code.");
    else
        warn(capture->notes, NO_PATHS "no thread came to a point where it could safely be asked.");
    return false;
}

void holders_gather(struct capture *capture, uint64_t desk, uint32_t turn) {
    if (!capture->desk.holders) return;
    if (capture->desk.exiting_tid && capture->desk.skips_holders)
        return warn(capture->notes, NO_PATHS "%s.",
                    capture->desk.is_confined
                        ? "the process has a seccomp filter"
                        : "the process ended without its runtime's own exit, as with _exit");
    if (!capture->desk.exiting_tid && !ask(capture, desk, turn)) return;
    for (uint64_t deadline = sys_deadline(PATIENCE_MS);; g_usleep(LOOK_AGAIN_US)) {
        g_autoptr(GArray) holders = read_holders(capture, desk);
        guint begun = 0, held = 0;
        for (guint i = 0; i < holders->len; i++) {
            begun += g_array_index(holders, struct scan_holder, i).begun_turn == turn;
            held += g_array_index(holders, struct scan_holder, i).held_turn == turn;
        }
        if (held == holders->len) return;
        if (held >= begun && sys_coarse_ns() > deadline)
            return warn(capture->notes, NO_PATHS "its thread stayed in one native call for %d s.",
                        PATIENCE_MS / 1000);
    }
}

static bool is_sound(const struct captured_graph *graph) {
    for (uint32_t i = 0; i < graph->node_count; i++)
        if (graph->nodes[i].parent > i ||
            MAX(graph->nodes[i].edge, graph->nodes[i].type) >= graph->label_bytes)
            return false;
    return true;
}

bool holders_read(struct capture *capture, uint64_t desk, uint32_t turn, GArray *ranges) {
    g_autoptr(GArray) holders = read_holders(capture, desk);
    for (guint i = 0; i < holders->len; i++) {
        const struct scan_holder *holder = &g_array_index(holders, struct scan_holder, i);
        if (holder->held_turn != turn) continue;
        if (*holder->problem) warn(capture->notes, "%.*s", (int)sizeof holder->problem, holder->problem);
        size_t node_bytes = (uint32_t)holder->node_count * sizeof(struct graph_node),
               label_bytes = (uint32_t)holder->label_bytes;
        if (!capture_has_room(capture, node_bytes + label_bytes)) return false;
        struct captured_graph graph = {g_malloc(node_bytes), (uint32_t)holder->node_count,
                                       g_malloc0(label_bytes + 1), label_bytes};
        g_array_append_val(capture->graphs, graph);
        g_array_append_vals(ranges, &(struct page_run){holder->nodes, holder->nodes + node_bytes, 0}, 1);
        if (!remote_read(capture->proc_id, holder->nodes, graph.nodes, node_bytes) ||
            !remote_read(capture->proc_id, holder->labels, graph.labels, label_bytes) || !is_sound(&graph))
            return capture_skip(capture, "its runtime's graph could not be read");
    }
    return true;
}
