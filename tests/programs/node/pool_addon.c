/* `queue(bytes)` allocates that much on the thread pool. `cancel(bytes)` queues the same, and cancels it. */
#include <stdint.h>
#include <stdlib.h>

typedef void *callback(void *env, void *info);
int napi_get_cb_info(void *env, void *info, size_t *count, void **arguments, void **self, void **data);
int napi_get_value_int64(void *env, void *value, int64_t *out);
int napi_create_function(void *env, const char *name, size_t length, callback *function, void *data,
                         void **out);
int napi_set_named_property(void *env, void *object, const char *name, void *value);
int napi_create_async_work(void *env, void *resource, void *name, void (*run)(void *, void *),
                           void (*done)(void *, int, void *), void *data, void **out);
int napi_queue_async_work(void *env, void *work);
int napi_cancel_async_work(void *env, void *work);
int napi_delete_async_work(void *env, void *work);

struct job {
    void *work;
    int64_t bytes;
};

static void *volatile kept;

static void addon_run(void *env, void *job) {
    (void)env;
    kept = malloc((size_t)((struct job *)job)->bytes);
}

static void addon_done(void *env, int status, void *job) {
    (void)status;
    napi_delete_async_work(env, ((struct job *)job)->work);
    free(job);
}

static struct job *start_job(void *env, void *info) {
    struct job *job = calloc(1, sizeof *job);
    void *argument;
    napi_get_cb_info(env, info, &(size_t){1}, &argument, NULL, NULL);
    napi_get_value_int64(env, argument, &job->bytes);
    napi_create_async_work(env, NULL, argument, addon_run, addon_done, job, &job->work);
    napi_queue_async_work(env, job->work);
    return job;
}

static void *addon_queue(void *env, void *info) {
    start_job(env, info);
    return NULL;
}

static void *addon_cancel(void *env, void *info) {
    napi_cancel_async_work(env, start_job(env, info)->work);
    return NULL;
}

void *napi_register_module_v1(void *env, void *exports) {
    void *function;
    napi_create_function(env, "queue", SIZE_MAX, addon_queue, NULL, &function);
    napi_set_named_property(env, exports, "queue", function);
    napi_create_function(env, "cancel", SIZE_MAX, addon_cancel, NULL, &function);
    napi_set_named_property(env, exports, "cancel", function);
    return exports;
}
