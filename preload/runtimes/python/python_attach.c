#include "preload/runtimes/python/python_attach.h"

#include "preload/process/brief_thread.h"
#include "preload/process/libc.h"
#include "preload/record/start.h"
#include "preload/runtimes/python/python_allocators.h"
#include "preload/runtimes/python/python_api.h"
#include "preload/runtimes/python/python_scan.h"

enum { LOOK_AGAIN_US = 200 };

static void update(void) {
    current_thread.ignoring++;
    python_allocators_unwrap();
    if (recording()) python_allocators_wrap();
    current_thread.ignoring--;
}

static int on_pending_call(void *unused) {
    (void)unused;
    if (!python.is_finalizing()) update();
    return 0;
}

static void *update_with_gil(void *unused) {
    (void)unused;
    current_thread.ignoring++;
    while (process.is_attaching && !process.stopped) sys_sleep_us(LOOK_AGAIN_US);
    python_scan_run_alone(update);
    return NULL;
}

/* Only the main thread takes pending calls, and it may sleep for good while others work. */
void python_attach_update(void) {
    int (*add_pending_call)(int (*function)(void *), void *) = symbol_find("Py_AddPendingCall");
    if (!python.is_initialized() || python.is_finalizing()) return;
    if (is_single_threaded() || sys_gate || !brief_thread_start(update_with_gil, NULL))
        if (add_pending_call) add_pending_call(on_pending_call, NULL);
}
