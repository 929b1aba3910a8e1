#include "symbolizer/analysis/first_touch.h"

#include "base/order.h"

enum { CALLS_MAX = 32 }; /* in one span */

struct call {
    struct toucher toucher;
    uint64_t duration; /* 0 for one that has only allocated */
};

/* From one sample to the next. */
struct span {
    uint64_t from, to;
    GArray *calls; /* or NULL */
};

struct first_touch {
    struct running_codes *codes;
    GArray *spans; /* in order */
    guint next;    /* the first that has not ended */
    GArray *waits; /* struct toucher, with the time at which each began */
};

DEFINE_ORDER(by_end, struct span, to)

static void clear_span(void *span) { g_clear_pointer(&((struct span *)span)->calls, g_array_unref); }

struct first_touch *first_touch_new(struct running_codes *codes, const struct profile_process *process,
                                    const struct resident_pages *pages) {
    struct first_touch touch = {codes, g_array_new(FALSE, FALSE, sizeof(struct span)), 0,
                                g_array_new(FALSE, FALSE, sizeof(struct toucher))};
    g_array_set_clear_func(touch.spans, clear_span);
    g_autoptr(GHashTable) needed = g_hash_table_new(g_int64_hash, g_int64_equal);
    for (guint i = 0; i < pages->runs->len; i++)
        g_hash_table_add(needed, &g_array_index(pages->runs, struct resident_run, i).appeared);
    uint64_t from = 0;
    for (guint i = 0; i < process->page_changes->len; i++) {
        uint64_t to = g_array_index(process->page_changes, struct page_changes, i).ticks;
        if (to > from && g_hash_table_contains(needed, &to))
            g_array_append_vals(touch.spans, (&(struct span){from, to, NULL}), 1);
        from = to;
    }
    return g_memdup2(&touch, sizeof touch);
}

void first_touch_free(struct first_touch *touch) {
    g_array_unref(touch->spans);
    g_array_unref(touch->waits);
    g_free(touch);
}

static void add_call(struct span *span, struct toucher toucher, uint64_t duration) {
    if (!span->calls) span->calls = g_array_new(FALSE, FALSE, sizeof(struct call));
    struct call *least = NULL;
    for (guint i = 0; i < span->calls->len; i++) {
        struct call *call = &g_array_index(span->calls, struct call, i);
        if (call->toucher.stack == toucher.stack) {
            *call = (struct call){toucher, call->duration + duration};
            return;
        }
        if (!least || call->duration < least->duration) least = call;
    }
    if (span->calls->len < CALLS_MAX)
        g_array_append_vals(span->calls, (&(struct call){toucher, duration}), 1);
    else if (least->duration <= duration)
        *least = (struct call){toucher, duration};
}

static void add_wait(struct span *span, struct toucher wait, uint64_t until) {
    uint64_t from = MAX(wait.ticks, span->from), to = MIN(until, span->to);
    wait.ticks = to;
    if (from < to) add_call(span, wait, to - from);
}

static void move_to(struct first_touch *touch, uint64_t ticks) {
    for (; touch->next < touch->spans->len; touch->next++) {
        struct span *span = &g_array_index(touch->spans, struct span, touch->next);
        if (span->to >= ticks) return;
        for (guint i = 0; i < touch->waits->len; i++)
            add_wait(span, g_array_index(touch->waits, struct toucher, i), span->to);
    }
}

void first_touch_note(struct first_touch *touch, const struct profile_thread *thread,
                      const struct decoded_event *event) {
    move_to(touch, event->ticks);
    if (touch->next == touch->spans->len) return;
    struct span *span = &g_array_index(touch->spans, struct span, touch->next);
    if (event->type == RECORD_WAIT_BEGUN || event->type == RECORD_WAIT_ENDED) {
        for (guint i = touch->waits->len; i-- > 0;) {
            if (g_array_index(touch->waits, struct toucher, i).thread != thread) continue;
            add_wait(span, g_array_index(touch->waits, struct toucher, i), event->ticks);
            g_array_remove_index_fast(touch->waits, i);
        }
    }
    const struct running_code *code = event->stack ? running_code_of(touch->codes, event->stack) : NULL;
    if (!code || !code->has_script) return;
    struct toucher toucher = {event->stack, thread, event->ticks};
    if (event->type == RECORD_WAIT_BEGUN) g_array_append_val(touch->waits, toucher);
    if (event->type == RECORD_WAIT_BEGUN || !code->libraries->len) return;
    /* A call through ctypes shows its library only once that allocates. */
    for (guint i = 0; i < touch->waits->len; i++) {
        struct toucher *wait = &g_array_index(touch->waits, struct toucher, i);
        if (wait->thread == thread && !running_code_of(touch->codes, wait->stack)->libraries->len)
            wait->stack = event->stack;
    }
    if (event->ticks > span->from) add_call(span, toucher, 0);
}

struct toucher first_touch_find(struct first_touch *touch, uint32_t mapper, uint64_t appeared) {
    move_to(touch, UINT64_MAX);
    guint index;
    struct call best = {0};
    if (!g_array_binary_search(touch->spans, &(struct span){.to = appeared}, by_end, &index))
        return best.toucher;
    const GArray *calls = g_array_index(touch->spans, struct span, index).calls;
    const GPtrArray *libraries = running_code_of(touch->codes, mapper)->libraries;
    for (guint i = 0; calls && i < calls->len; i++) {
        const struct call *call = &g_array_index(calls, struct call, i);
        bool is_better = call->duration != best.duration ? call->duration > best.duration
                                                         : call->toucher.ticks > best.toucher.ticks;
        if (is_better &&
            libraries_overlap(running_code_of(touch->codes, call->toucher.stack)->libraries, libraries))
            best = *call;
    }
    return best.toucher;
}
