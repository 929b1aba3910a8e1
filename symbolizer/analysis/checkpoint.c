#include "symbolizer/analysis/checkpoint.h"

#include <zlib.h>

#include "base/error.h"

#include "common/events.h"

/* The bytes are the signature and the subject as strings, the parts, and a CRC-32 of all that. */
enum { CRC_BYTES = 4, VARINT_BYTES_MAX = 10 };

static char *signature(void) { return g_strdup_printf("memtrack checkpoint %d", CHECKPOINT_LAYOUT); }

void checkpoint_begin_saving(struct checkpoint *checkpoint, const char *subject) {
    *checkpoint = (struct checkpoint){.out = g_byte_array_new()};
    g_autofree char *own = signature();
    g_byte_array_append(checkpoint->out, (const uint8_t *)own, strlen(own) + 1);
    g_byte_array_append(checkpoint->out, (const uint8_t *)subject, strlen(subject) + 1);
}

GBytes *checkpoint_end_saving(struct checkpoint *checkpoint) {
    uint32_t crc = (uint32_t)crc32_z(0, checkpoint->out->data, checkpoint->out->len);
    return g_byte_array_free_to_bytes(g_byte_array_append(checkpoint->out, (const uint8_t *)&crc, CRC_BYTES));
}

bool checkpoint_begin_restoring(struct checkpoint *checkpoint, const char *subject, GBytes *bytes,
                                GError **error) {
    struct cursor all = cursor_over(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
    struct cursor in = cursor_part(&all, cursor_left(&all) - CRC_BYTES);
    if (all.failed || cursor_u32(&all) != crc32_z(0, in.at, cursor_left(&in)))
        return fail(error, "the checkpoint is damaged or cut short");
    g_autofree char *own = signature();
    if (g_strcmp0(cursor_string(&in), own))
        return fail(error, "the checkpoint was saved by another version of memtrack");
    if (g_strcmp0(cursor_string(&in), subject))
        return fail(error, "the checkpoint was saved for another run, or with other options");
    *checkpoint = (struct checkpoint){.restoring = true, .in = in, .step_ratio = 1};
    for (int i = 0; i < NUMBERING_COUNT; i++)
        checkpoint->new_numbers[i] = g_array_new(FALSE, TRUE, sizeof(uint32_t));
    return true;
}

bool checkpoint_end_restoring(struct checkpoint *checkpoint, GError **error) {
    for (int i = 0; i < NUMBERING_COUNT; i++) g_array_unref(checkpoint->new_numbers[i]);
    return checkpoint_require(checkpoint, !cursor_left(&checkpoint->in)) ||
           fail(error, "the checkpoint does not fit the profile, which has changed since it was saved");
}

uint64_t checkpoint_number(struct checkpoint *checkpoint, uint64_t value) {
    if (checkpoint->restoring) return cursor_varint(&checkpoint->in);
    uint8_t bytes[VARINT_BYTES_MAX];
    g_byte_array_append(checkpoint->out, bytes, (guint)(put_varint(bytes, value) - bytes));
    return value;
}

uint32_t checkpoint_count(struct checkpoint *checkpoint, size_t count) {
    count = checkpoint_number(checkpoint, count);
    return checkpoint_require(checkpoint, !checkpoint->restoring || count <= cursor_left(&checkpoint->in))
               ? (uint32_t)count
               : 0;
}

static uint32_t translate(struct checkpoint *checkpoint, const GArray *new_numbers, uint64_t old) {
    return checkpoint_require(checkpoint, old < new_numbers->len) ? g_array_index(new_numbers, uint32_t, old)
                                                                  : 0;
}

uint32_t checkpoint_index(struct checkpoint *checkpoint, enum numbering numbering, uint32_t index) {
    uint64_t saved = checkpoint_number(checkpoint, index);
    return checkpoint->restoring ? translate(checkpoint, checkpoint->new_numbers[numbering], saved) : index;
}

void checkpoint_double(struct checkpoint *checkpoint, double *value) {
    uint64_t bits;
    memcpy(&bits, value, sizeof bits);
    CHECKPOINT_FIELD(checkpoint, bits);
    memcpy(value, &bits, sizeof bits);
}

void checkpoint_charge(struct checkpoint *checkpoint, struct charge *charge) {
    CHECKPOINT_FIELD(checkpoint, charge->site);
    CHECKPOINT_FIELD(checkpoint, charge->window);
    CHECKPOINT_FIELD(checkpoint, charge->born);
    if (checkpoint->restoring) charge->born = checkpoint_time(checkpoint, charge->born);
    checkpoint_require(checkpoint, charge->site < checkpoint->site_count || charge->site >= OUTSIDE_SITE);
}

void checkpoint_roster(struct checkpoint *checkpoint, struct roster *roster) {
    bool restoring = checkpoint->restoring;
    for (uint32_t i = 0, count = checkpoint_count(checkpoint, roster->processes->len); i < count; i++) {
        uint32_t id = restoring ? 0 : ((const struct profile_process *)roster->processes->pdata[i])->id;
        CHECKPOINT_FIELD(checkpoint, id);
        if (restoring)
            g_array_append_vals(checkpoint->new_numbers[NUMBER_OF_PROCESS],
                                &roster_process(roster, id)->index, 1);
    }
    for (uint32_t i = 0, count = checkpoint_count(checkpoint, roster->threads->len); i < count; i++) {
        const struct profile_thread *thread = restoring ? NULL : roster->threads->pdata[i];
        uint32_t id = thread ? thread->process->id : 0, serial = thread ? thread->serial : 0;
        CHECKPOINT_FIELD(checkpoint, id);
        CHECKPOINT_FIELD(checkpoint, serial);
        if (restoring)
            g_array_append_vals(checkpoint->new_numbers[NUMBER_OF_THREAD],
                                &roster_thread(roster, id, serial)->index, 1);
    }
}

/* A location is saved as the place and time at which it was seen, and is looked up there again. */
static void checkpoint_locations(struct checkpoint *checkpoint, const struct profile *profile,
                                 struct code_table *code, GArray *new_ids) {
    for (uint32_t id = 0, count = checkpoint_count(checkpoint, code_table_count(code)); id < count; id++) {
        struct sighting seen =
            checkpoint->restoring ? (struct sighting){0} : code_table_location(code, id)->sighting;
        uint64_t process = checkpoint_number(checkpoint, seen.process ? seen.process->id + UINT64_C(1) : 0);
        CHECKPOINT_FIELD(checkpoint, seen.address);
        CHECKPOINT_FIELD(checkpoint, seen.ticks);
        if (!checkpoint->restoring) continue;
        seen.process = process ? profile_process(profile, (uint32_t)(process - 1)) : NULL;
        if (!checkpoint_require(checkpoint, !process || seen.process)) return;
        uint64_t from, until;
        g_array_append_vals(
            new_ids, &code_table_find(code, seen.process, seen.address, seen.ticks, &from, &until)->id, 1);
    }
}

void checkpoint_stacks(struct checkpoint *checkpoint, const struct profile *profile, struct code_table *code,
                       struct stack_table *stacks) {
    g_autoptr(GArray) new_locations = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    checkpoint_locations(checkpoint, profile, code, new_locations);
    uint64_t refused = checkpoint_number(checkpoint, stack_table_refused(stacks));
    if (checkpoint->restoring) {
        stack_table_add_refused(stacks, refused);
        g_array_append_vals(checkpoint->new_numbers[NUMBER_OF_STACK], &(uint32_t){STACK_ROOT}, 1);
    }
    for (uint32_t id = 1, last = checkpoint_count(checkpoint, stack_table_count(stacks) - 1); id <= last;
         id++) {
        struct stack_node node =
            checkpoint->restoring ? (struct stack_node){0} : stack_table_nodes(stacks)[id];
        node.parent = checkpoint_index(checkpoint, NUMBER_OF_STACK, node.parent);
        CHECKPOINT_FIELD(checkpoint, node.location);
        CHECKPOINT_FIELD(checkpoint, node.line);
        if (!checkpoint->restoring) continue;
        if (node.location < MARKER_FIRST) node.location = translate(checkpoint, new_locations, node.location);
        if (!checkpoint_require(checkpoint, node.location < MARKER_END)) return;
        g_array_append_vals(checkpoint->new_numbers[NUMBER_OF_STACK],
                            &(uint32_t){stack_table_add(stacks, node)}, 1);
    }
}
