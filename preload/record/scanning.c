#include "preload/record/scanning.h"

#include <sys/prctl.h>

#include "preload/process/brief_thread.h"
#include "preload/process/sandbox.h"
#include "preload/record/residency.h"
#include "preload/record/scratch_blocks.h"
#include "preload/record/start.h"

enum { LOOK_AGAIN_MS = 20, LOOK_AGAIN_US = 500, COLLECTOR_PATIENCE_MS = 2000 };

static atomic_bool holders_lock;

static struct scan_board *board(void) { return &process.run.control->scan; }

/* The number of the request that stands for this process, or 0. */
static uint32_t standing_turn(void) {
    uint32_t turn = board()->turn;
    return turn % 2 && board()->process == process.identity.id && scan_board_is_attended(board()) ? turn : 0;
}

static void await_next_turn(uint32_t turn) {
    sys_wait_on(&board()->turn, turn, (uint64_t)LOOK_AGAIN_MS * NS_PER_MS);
}

void scanning_add_holder(struct holder *holder) {
    spin_lock(&holders_lock);
    holder->shown.next = process.desk.holders;
    process.desk.holders = (uint64_t)holder;
    spin_unlock(&holders_lock);
}

void scanning_remove_holder(struct holder *holder) {
    spin_lock(&holders_lock);
    for (_Atomic uint64_t *link = &process.desk.holders; *link; link = &((struct scan_holder *)*link)->next) {
        if (*link != (uint64_t)holder) continue;
        *link = holder->shown.next;
        break;
    }
    spin_unlock(&holders_lock);
}

static void show(struct scan_holder *shown, const struct object_graph *graph) {
    const char *problem = graph->budget.is_spent && !graph->problem
                              ? "A runtime's objects have no paths, because the memory limit left no room to "
                                "walk them."
                              : graph->problem;
    struct text text = text_over(shown->problem, sizeof shown->problem);
    if (problem) text_add(&text, problem);
    shown->nodes = (uint64_t)graph->nodes.data;
    shown->node_count = problem ? 0 : graph_size(graph);
    shown->labels = (uint64_t)graph->labels.data;
    shown->label_bytes = graph->labels.size;
}

void scanning_hold(struct holder *holder) {
    uint32_t turn = recording() ? standing_turn() : 0;
    if (!turn || atomic_exchange(&holder->shown.begun_turn, turn) == turn) return;
    int saved_errno = errno;
    struct object_graph graph;
    graph_init(&graph, board()->room);
    current_thread.ignoring++;
    struct word_map notes = {.slots = {.budget = &graph.budget}};
    scratch_blocks_begin(&notes);
    holder->build(holder, &graph);
    scratch_blocks_end();
    current_thread.ignoring--;
    graph_settle(&graph);
    show(&holder->shown, &graph);
    holder->shown.held_turn = turn;
    while (standing_turn() == turn) await_next_turn(turn);
    holder->shown.held_turn = 0;
    graph_deinit(&graph);
    errno = saved_errno;
}

static void *ask_each(void *except) {
    struct holder *last = NULL;
    current_thread.ignoring++;
    spin_lock(&holders_lock);
    for (struct holder *each = (void *)process.desk.holders; each; each = (void *)each->shown.next) {
        if (each == except) continue;
        if (each->holds_asker)
            last = each;
        else
            each->ask(each);
    }
    spin_unlock(&holders_lock);
    if (last) last->ask(last);
    return NULL;
}

static bool start_asking(struct holder *except) {
    current_thread.ignoring++;
    bool has_started = brief_thread_start(ask_each, except);
    current_thread.ignoring--;
    return has_started;
}

/* The scanner calls this in the middle of whatever the thread was doing, and tries again if it declines. */
static void ask_holders(void) {
    if (current_thread.depth || current_thread.in_allocator || current_thread.ignoring || !process_records())
        return;
    int saved_errno = errno;
    sandbox_check_now(SANDBOX_PATIENCE_MS);
    uint32_t turn = standing_turn();
    process.desk.is_confined = sys_gate != NULL;
    if (turn && !sys_gate && turn != process.desk.asked_turn && start_asking(NULL))
        process.desk.asked_turn = turn;
    errno = saved_errno;
}

static void allow_tracer(void) {
    if (process.settings.retainers && board()->tracer_pid &&
        board()->tracer_namespace == process.identity.pid_namespace)
        SYS_CALL(SYS_prctl, PR_SET_PTRACER, board()->tracer_pid);
}

void scanning_prepare(void) {
    holders_lock = false;
    process.desk.ask_holders = (uint64_t)ask_holders;
    process.desk.resizing_offset = (char *)&current_thread.is_resizing - (char *)__builtin_thread_pointer();
    process.desk.exiting_tid = process.desk.asked_turn = 0;
    allow_tracer();
}

/* One that `memtrack run` has started can still be on its way. */
static bool await_collector(void) {
    const struct run_control *control = process.run.control;
    for (uint64_t deadline = sys_deadline(COLLECTOR_PATIENCE_MS);
         board()->tracer_pid && !control->collector_beat_ns && sys_coarse_ns() < deadline;)
        sys_sleep_us(LOOK_AGAIN_US);
    return run_has_collector(control);
}

static uint32_t await_scan(struct holder *own) {
    struct run_control *control = process.run.control;
    struct question question = {ASK_TO_SCAN, process.identity.pid, process.identity.pid_namespace};
    int slot = -1;
    while (run_has_collector(control) && (slot = mailbox_post(&control->mailbox, question)) < 0)
        await_next_turn(board()->turn);
    if (slot < 0) return ANSWER_NONE;
    while ((run_has_collector(control) || scan_board_is_attended(board())) &&
           !mailbox_await(&control->mailbox, slot, question, own ? NS_PER_MS : LOOK_AGAIN_MS * NS_PER_MS)) {
        if (!own || !standing_turn() || own->shown.begun_turn == standing_turn()) continue;
        if (own->shown.next || process.desk.holders != (uint64_t)own) start_asking(own);
        scanning_hold(own);
    }
    return mailbox_collect(&control->mailbox, slot, question);
}

void scanning_at_exit(struct holder *own) {
    if (!process.settings.retainers || !recording() || process.desk.exiting_tid) return;
    residency_hold_exit();
    sandbox_check_now(SANDBOX_PATIENCE_MS);
    if (sys_gate) own = NULL;
    process.desk.is_confined = sys_gate != NULL;
    process.desk.skips_holders = !own;
    if (atomic_exchange(&process.desk.exiting_tid, thread_id_of(pthread_self()))) return;
    if (!await_collector())
        return record_warning(
            "A process was not scanned at its exit, because the run had no collector. `memtrack run` starts "
            "one.");
    residency_await_sample();
    allow_tracer();
    /* The scanner needs to know of all of memtrack's own memory. */
    record_clock();
    if (await_scan(own))
        record_warning(
            "The scan of a process at its exit did not finish, because its scanner or the collector was "
            "killed.");
}

bool scanning_is_at_exit(void) { return process.desk.exiting_tid; }
