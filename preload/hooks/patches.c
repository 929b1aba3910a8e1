#include "preload/hooks/patches.h"

#include <string.h>
#include <sys/auxv.h>

#include "preload/arch/arch.h"

enum { SEARCH_STEP = 1 << 20, LOWEST_ADDRESS = 1 << 16, UNUSED_SLOW_FLAG = 0x80 };

/* It becomes read-only, and stays when the object goes. */
struct island {
    _Alignas(16) uint8_t code[PATCHES_MAX][DETOUR_BYTES];
    struct patched_entry entries[PATCHES_MAX];
};

/* Above a program is the heap that brk moves, so that side comes last. */
static struct island *map_island_near(struct range code, uint64_t page) {
    uint64_t size = (sizeof(struct island) + page - 1) & -page,
             spare = arch_detour_reach > code.size ? arch_detour_reach - code.size : 0;
    for (uint64_t step = SEARCH_STEP; step < 2 * spare; step += SEARCH_STEP) {
        uint64_t address =
            (step < spare ? code.start - step : code.start + code.size + 2 * spare - step - size) & -page;
        if (address < LOWEST_ADDRESS || (int64_t)address < 0) continue;
        void *island = sys_mapping(SYS_CALL(SYS_mmap, address, size, PROT_READ | PROT_WRITE,
                                            MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0));
        if ((uint64_t)island == address) return island;
        /* An old kernel takes the address for a hint. */
        if (island) sys_munmap(island, size);
    }
    return NULL;
}

/* The code stays executable throughout. A policy that forbids changing code refuses the first call, and no
 * later. */
static bool write_patches(const struct detour *detours, size_t count, uint64_t page) {
    uint64_t start = UINT64_MAX, end = 0;
    for (const struct detour *detour = detours; detour < detours + count; detour++) {
        if ((uint64_t)detour->function < start) start = (uint64_t)detour->function;
        if ((uint64_t)detour->function + detour->patch_size > end)
            end = (uint64_t)detour->function + detour->patch_size;
    }
    start &= -page;
    if (SYS_CALL(SYS_mprotect, start, end - start, PROT_READ | PROT_WRITE | PROT_EXEC)) return false;
    for (const struct detour *detour = detours; detour < detours + count; detour++) {
        char *function = (char *)detour->function;
        __builtin___clear_cache(function, mempcpy(function, detour->patch, detour->patch_size));
    }
    SYS_CALL(SYS_mprotect, start, end - start, PROT_READ | PROT_EXEC);
    return true;
}

struct patch_outcome patches_apply(const struct patch_plan *plan) {
    static struct detour detours[PATCHES_MAX];
    uint64_t page = getauxval(AT_PAGESZ);
    struct patch_outcome outcome = {0};
    struct island *island = map_island_near(plan->code, page);
    size_t count = 0;
    const struct patched_entry *wide = NULL;
    bool frees_all = island != NULL;
    for (const struct patch_site *site = plan->sites; frees_all && site < plan->sites + plan->count; site++) {
        struct detour *detour = &detours[count];
        bool is_wide = site->entry == ENTRY_do_rallocx;
        *detour = (struct detour){.function = site->function,
                                  .size = site->size,
                                  .may_throw = entry_may_throw(site->entry),
                                  .code = island->code[count],
                                  .hook = is_wide ? entry_patched_wide : entry_patched,
                                  .context = is_wide ? NULL : &island->entries[count]};
        enum detour_result result = arch_make_detour(detour);
        if (result == DETOUR_MADE && is_wide) wide = &island->entries[count];
        if (result == DETOUR_MADE)
            island->entries[count++] = (struct patched_entry){site->entry, detour->original, plan->visit_heap,
                                                              plan->slow_flags != NULL};
        if (result != DETOUR_NOT_UNDERSTOOD) continue;
        outcome.left_out = site->name;
        frees_all = !entry_frees(site->entry);
    }
    if (frees_all && count) {
        __builtin___clear_cache((char *)island, (char *)(island + 1));
        outcome.is_done = !SYS_CALL(SYS_mprotect, island, sizeof *island, PROT_READ | PROT_EXEC) &&
                          write_patches(detours, count, page);
    }
    if (outcome.is_done && wide) wide_patched_entry = wide;
    if (outcome.is_done && plan->slow_flags) *plan->slow_flags |= UNUSED_SLOW_FLAG;
    if (island && !outcome.is_done) sys_munmap(island, sizeof *island);
    return outcome;
}
