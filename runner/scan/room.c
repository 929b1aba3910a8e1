#include "runner/scan/room.h"

#include "common/proc_status.h"
#include "common/sys.h"
#include "runner/collector/memory_limit.h"
#include "runner/scan/remote.h"

uint64_t room_beside(uint32_t proc_id) { return memory_left(proc_id) / 2; }

uint64_t room_within(uint32_t proc_id) {
    static const struct {
        int resource;
        const char *field;
    } limits[] = {{RLIMIT_AS, "VmSize"}, {RLIMIT_DATA, "VmData"}};
    char id[16];
    g_snprintf(id, sizeof id, "%u", proc_id);
    uint64_t room = UINT64_MAX;
    for (size_t i = 0; i < G_N_ELEMENTS(limits); i++) {
        struct rlimit limit;
        uint64_t kib;
        if (!prlimit((pid_t)proc_id, limits[i].resource, NULL, &limit) &&
            proc_status_number(id, limits[i].field, &kib))
            room = MIN(room, limit.rlim_cur - MIN(kib << 10, limit.rlim_cur));
    }
    return room;
}
