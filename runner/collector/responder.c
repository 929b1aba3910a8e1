#include "runner/collector/responder.h"

#include <glib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/processes.h"
#include "common/proc_status.h"
#include "common/ring_file.h"
#include "runner/collector/subcommand.h"

/* A thread that may not call futex cannot wake this one. */
enum { LOOK_AGAIN_MS = 100 };

struct responder {
    struct run_control *control;
    uint32_t pid_namespace;
    bool proc_is_own;
    atomic_bool stopping;
    GThread *thread, *scans;
};

/* 0 if the thread cannot be seen, or the kernel is too old to count. */
static uint32_t count_filters(const struct responder *responder, struct question question) {
    char id[16];
    g_snprintf(id, sizeof id, "%u", question.id);
    uint64_t count = 0;
    if (responder->proc_is_own && question.pid_namespace == responder->pid_namespace)
        proc_status_number(id, "Seccomp_filters", &count);
    return (uint32_t)count;
}

/* A process of its own, since it can need as much memory as the program. */
static bool run_scanner(struct question question) {
    g_autofree char *pid = g_strdup_printf("%u", question.id);
    g_autofree char *pid_namespace = g_strdup_printf("%u", question.pid_namespace);
    pid_t scanner = subcommand_start("scan", (char *[]){pid, pid_namespace, NULL});
    int status = -1;
    if (scanner) TEMP_FAILURE_RETRY(waitpid(scanner, &status, 0));
    return !status;
}

static void *respond_with_scans(void *data) {
    struct responder *responder = data;
    struct mailbox *mailbox = &responder->control->mailbox;
    for (uint32_t seen = mailbox->posted; !responder->stopping; seen = mailbox->posted) {
        struct question question;
        for (int slot = 0; slot < MAILBOX_SLOTS; slot++)
            if (mailbox_read(mailbox, slot, &question) && question.kind == ASK_TO_SCAN)
                mailbox_answer(mailbox, slot, question, !run_scanner(question));
        sys_wait_on(&mailbox->posted, seen, (uint64_t)LOOK_AGAIN_MS * NS_PER_MS);
    }
    return NULL;
}

static void *respond(void *data) {
    struct responder *responder = data;
    struct mailbox *mailbox = &responder->control->mailbox;
    for (uint32_t seen = mailbox->posted; !responder->stopping; seen = mailbox->posted) {
        struct question question;
        for (int slot = 0; slot < MAILBOX_SLOTS; slot++) {
            if (!mailbox_read(mailbox, slot, &question)) continue;
            if (question.kind == ASK_FILTERS)
                mailbox_answer(mailbox, slot, question, count_filters(responder, question));
            else if (question.kind != ASK_TO_SCAN)
                sys_signal(&responder->control->doorbell);
            else if (!responder->scans)
                responder->scans = g_thread_try_new("scans", respond_with_scans, responder, NULL);
        }
        sys_wait_on(&mailbox->posted, seen, (uint64_t)LOOK_AGAIN_MS * NS_PER_MS);
    }
    return NULL;
}

struct responder *responder_new(struct run_control *control) {
    struct responder *responder = g_new(struct responder, 1);
    *responder = (struct responder){control, pid_namespace_id(), proc_is_own(), false, NULL, NULL};
    responder->thread = g_thread_try_new("respond", respond, responder, NULL);
    return responder;
}

void responder_free(struct responder *responder) {
    responder->stopping = true;
    sys_signal(&responder->control->mailbox.posted);
    if (responder->thread) g_thread_join(responder->thread);
    if (responder->scans) g_thread_join(responder->scans);
    g_free(responder);
}
