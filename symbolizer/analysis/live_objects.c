#include "symbolizer/analysis/live_objects.h"

#include "symbolizer/analysis/estimate.h"

struct object {
    uint64_t number, bytes, born; /* the number comes first, as the key */
    struct charge charge;
    bool awaits_census; /* and is not counted yet */
};

/* An object that was born before one of these ticks, and is alive, has passed that test. */
struct tests {
    uint64_t young_once, young_twice, full;
};

/* One thread's. */
struct heap {
    uint32_t thread, process;
    GHashTable *objects;
    struct tests passed, before_collection;
    uint64_t marking_began; /* or 0 */
    bool collection_is_full, has_censuses;
};

struct live_objects {
    struct accounts *accounts;
    struct history_builder *history_builder;
    GHashTable *heaps; /* by thread */
};

static void heap_free(void *heap) {
    g_hash_table_unref(((struct heap *)heap)->objects);
    g_free(heap);
}

struct live_objects *live_objects_new(struct accounts *accounts, struct history_builder *history_builder) {
    struct live_objects objects = {accounts, history_builder,
                                   g_hash_table_new_full(NULL, NULL, NULL, heap_free)};
    return g_memdup2(&objects, sizeof objects);
}

void live_objects_free(struct live_objects *objects) {
    g_hash_table_unref(objects->heaps);
    g_free(objects);
}

static struct heap *heap_of(struct live_objects *objects, uint32_t thread, uint32_t process) {
    struct heap *heap = g_hash_table_lookup(objects->heaps, GUINT_TO_POINTER(thread));
    if (heap) return heap;
    heap = g_new(struct heap, 1);
    *heap = (struct heap){.thread = thread,
                          .process = process,
                          .objects = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL)};
    g_hash_table_insert(objects->heaps, GUINT_TO_POINTER(thread), heap);
    return heap;
}

/* Alone, objects stand in the timeline where their pages would. */
static enum memory_kind timeline_of(const struct live_objects *objects) {
    return objects->accounts->objects_are_inner ? MEMORY_OBJECTS : MEMORY_MAPPED;
}

/* The garbage of earlier times is collected whenever it suits, so it takes nothing off a region's figures. */
static void release(struct live_objects *objects, const struct object *object, enum fate fate, bool leaked) {
    struct accounts *accounts = objects->accounts;
    if (object->awaits_census) return;
    if (objects->history_builder)
        history_builder_released(objects->history_builder, object->charge, timeline_of(objects),
                                 object->bytes, leaked, fate);
    if (object->charge.window != accounts->window) return;
    struct account *account = account_at(accounts, object->charge.site);
    (accounts->objects_are_inner ? accounts_release_inner : accounts_release)(accounts, account,
                                                                              object->bytes);
    if (leaked) account->site.value[METRIC_LEAKED] += object->bytes;
}

static void free_object(struct live_objects *objects, struct heap *heap, uint64_t number) {
    const struct object *object = g_hash_table_lookup(heap->objects, &number);
    if (!object) return;
    const struct tests *passed = &heap->before_collection;
    release(objects, object,
            object->born < passed->full                                      ? FATE_DIED_PROVEN
            : heap->collection_is_full && object->born < passed->young_twice ? FATE_DIED_OLD
                                                                             : FATE_DIED_YOUNG,
            false);
    g_hash_table_remove(heap->objects, &number);
}

static void count_object(struct live_objects *objects, struct object *object) {
    object->awaits_census = false;
    if (objects->accounts->objects_are_inner)
        accounts_allocate_inner(objects->accounts, object->charge.site, object->bytes);
    else
        accounts_allocate(objects->accounts, object->charge.site, object->bytes);
    if (objects->history_builder)
        history_builder_allocated(objects->history_builder, &object->charge, timeline_of(objects),
                                  object->bytes);
}

void live_objects_add(struct live_objects *objects, const struct profile_thread *thread,
                      const struct decoded_event *event, struct charge charge) {
    struct heap *heap = heap_of(objects, thread->index, thread->process->index);
    /* One with the same number: its death was lost. */
    free_object(objects, heap, event->address);
    if (charge.site >= OUTSIDE_SITE) return;
    struct estimate estimate =
        estimate_from_sample(event->size, (double)MAX(thread->process->object_sample_bytes, 1));
    struct object object = {event->address, estimate.bytes, event->ticks, charge, heap->has_censuses};
    if (!objects->accounts->objects_are_inner)
        account_at(objects->accounts, charge.site)->site.value[METRIC_ALLOCATIONS] += estimate.count_parts;
    if (!object.awaits_census) count_object(objects, &object);
    g_hash_table_add(heap->objects, g_memdup2(&object, sizeof object));
}

static void take_census(struct live_objects *objects, struct heap *heap) {
    heap->has_censuses = true;
    GHashTableIter each;
    g_hash_table_iter_init(&each, heap->objects);
    for (void *key; g_hash_table_iter_next(&each, &key, NULL);) {
        struct object *object = key;
        if (!object->awaits_census) continue;
        if (object->charge.window == objects->accounts->window)
            count_object(objects, object);
        else
            g_hash_table_iter_remove(&each);
    }
}

static void begin_collection(struct heap *heap, enum collection_kind kind, uint64_t ticks) {
    if (kind == COLLECTION_MARKING) {
        heap->marking_began = ticks;
        return;
    }
    heap->before_collection = heap->passed;
    heap->collection_is_full = kind == COLLECTION_FULL;
    heap->passed.young_twice = heap->passed.young_once;
    heap->passed.young_once = ticks;
    if (kind != COLLECTION_FULL) return;
    heap->passed.full = heap->marking_began ? heap->marking_began : ticks;
    heap->marking_began = 0;
}

static void release_all(struct live_objects *objects, const struct heap *heap, bool leaked) {
    GHashTableIter each;
    g_hash_table_iter_init(&each, heap->objects);
    for (void *key; g_hash_table_iter_next(&each, &key, NULL);) {
        const struct object *object = key;
        release(objects, object,
                object->born < heap->passed.full          ? FATE_PROVEN
                : object->born < heap->passed.young_twice ? FATE_PROMOTED
                                                          : FATE_UNTESTED,
                leaked);
    }
}

/* A collection during the exit would take what the program kept to its end for garbage. */
static bool is_hidden_by_exit(const struct heap *heap, uint64_t exit, const struct decoded_event *event) {
    if (!exit || event->ticks < exit || heap->has_censuses) return false;
    if (event->type != RECORD_OBJECT_FREED) return event->type == RECORD_COLLECTION;
    const struct object *object = g_hash_table_lookup(heap->objects, &event->address);
    return object && object->born < exit;
}

void live_objects_apply(struct live_objects *objects, const struct profile_thread *thread,
                        const struct decoded_event *event) {
    struct heap *heap = heap_of(objects, thread->index, thread->process->index);
    if (is_hidden_by_exit(heap, thread->process->exit_began_at, event)) return;
    if (event->type == RECORD_OBJECT_FREED) {
        free_object(objects, heap, event->address);
    } else if (event->type == RECORD_COLLECTION && event->use == COLLECTION_CENSUS) {
        take_census(objects, heap);
    } else if (event->type == RECORD_COLLECTION) {
        begin_collection(heap, event->use, event->ticks);
    } else {
        release_all(objects, heap, false);
        g_hash_table_remove(objects->heaps, GUINT_TO_POINTER(thread->index));
    }
}

bool live_objects_find(const struct live_objects *objects, uint32_t process, uint64_t number,
                       struct live_block *out) {
    GHashTableIter each;
    g_hash_table_iter_init(&each, objects->heaps);
    for (void *value; g_hash_table_iter_next(&each, NULL, &value);) {
        const struct heap *heap = value;
        const struct object *object =
            heap->process == process ? g_hash_table_lookup(heap->objects, &number) : NULL;
        if (!object) continue;
        *out = (struct live_block){number, object->bytes, object->charge};
        return true;
    }
    return false;
}

void live_objects_end_process(struct live_objects *objects, uint32_t process, bool leaked) {
    GHashTableIter each;
    g_hash_table_iter_init(&each, objects->heaps);
    for (void *heap; g_hash_table_iter_next(&each, NULL, &heap);) {
        if (((struct heap *)heap)->process != process) continue;
        release_all(objects, heap, leaked);
        g_hash_table_iter_remove(&each);
    }
}

static void checkpoint_tests(struct tests *tests, struct checkpoint *checkpoint) {
    CHECKPOINT_FIELD(checkpoint, tests->young_once);
    CHECKPOINT_FIELD(checkpoint, tests->young_twice);
    CHECKPOINT_FIELD(checkpoint, tests->full);
}

static void checkpoint_heap(struct heap *heap, struct checkpoint *checkpoint) {
    checkpoint_tests(&heap->passed, checkpoint);
    checkpoint_tests(&heap->before_collection, checkpoint);
    CHECKPOINT_FIELD(checkpoint, heap->marking_began);
    CHECKPOINT_FIELD(checkpoint, heap->collection_is_full);
    CHECKPOINT_FIELD(checkpoint, heap->has_censuses);
    guint saved;
    g_autofree void **all = g_hash_table_get_keys_as_array(heap->objects, &saved);
    for (uint32_t i = 0, count = checkpoint_count(checkpoint, saved); i < count; i++) {
        struct object object = checkpoint->restoring ? (struct object){0} : *(struct object *)all[i];
        CHECKPOINT_FIELD(checkpoint, object.number);
        CHECKPOINT_FIELD(checkpoint, object.bytes);
        CHECKPOINT_FIELD(checkpoint, object.born);
        CHECKPOINT_FIELD(checkpoint, object.awaits_census);
        checkpoint_charge(checkpoint, &object.charge);
        if (checkpoint->restoring && checkpoint_require(checkpoint, object.charge.site < OUTSIDE_SITE))
            g_hash_table_add(heap->objects, g_memdup2(&object, sizeof object));
    }
}

void live_objects_checkpoint(struct live_objects *objects, struct checkpoint *checkpoint) {
    g_autoptr(GList) heaps = g_hash_table_get_values(objects->heaps);
    const GList *next = heaps;
    for (uint32_t count = checkpoint_count(checkpoint, g_list_length(heaps)); count--;
         next = g_list_next(next)) {
        const struct heap *saved = next ? next->data : &(struct heap){0};
        uint32_t thread = checkpoint_index(checkpoint, NUMBER_OF_THREAD, saved->thread);
        uint32_t process = checkpoint_index(checkpoint, NUMBER_OF_PROCESS, saved->process);
        checkpoint_heap(heap_of(objects, thread, process), checkpoint);
    }
}
