#include "preload/runtimes/node.h"

#include <stdlib.h>

#include "preload/process/log.h"
#include "preload/process/symbols.h"
#include "preload/record/recorder.h"
#include "preload/runtimes/jit_files.h"

/* V8 10 came with Node 18, and V8 14 with Node 26. */
enum { OLDEST_V8 = 10, NEWEST_V8 = 14 };

/* V8 takes `_` for `-`. With `whole`, the option must end after the name, or go on with a value. */
static bool is_option(const char *word, const char *name, bool whole) {
    for (; *name; word++, name++)
        if (*word != *name && !(*word == '_' && *name == '-')) return false;
    return !whole || strchr(" =\"", *word);
}

static bool user_gave(const char *name, bool whole) {
    for (char **argument = process_arguments(); *argument; argument++)
        if (is_option(*argument, name, whole)) return true;
    const char *options = environment_get(process_environment(), "NODE_OPTIONS");
    for (const char *at = options; at && (at = strstr(at, "--")); at++)
        if (is_option(at, name, whole)) return true;
    return false;
}

static bool user_wants_v8_log(void) {
    static const char *const whole[] = {"--prof", "--log", "--logfile", "--ll-prof", "--prof-cpp"};
    static const char *const prefixes[] = {"--log-all",  "--log-code",   "--log-deopt",    "--log-ic",
                                           "--log-maps", "--log-source", "--log-function", "--log-timer"};
    bool wants = false;
    for (size_t i = 0; i < sizeof whole / sizeof *whole; i++) wants |= user_gave(whole[i], true);
    for (size_t i = 0; i < sizeof prefixes / sizeof *prefixes; i++) wants |= user_gave(prefixes[i], false);
    return wants;
}

void node_activate(void) {
    void (*set_flags)(const char *) = symbol_find("_ZN2v82V818SetFlagsFromStringEPKc");
    const char *(*version)(void) = symbol_find("_ZN2v82V810GetVersionEv");
    if (!set_flags || !version || !symbol_find("_ZN4node5StartEiPPc")) return;

    record_runtime(RUNTIME_V8, version());
    if (process.settings.v8_flags) set_flags(process.settings.v8_flags);
    if (!process.settings.runtimes) return;

    /* V8 prints an error for a flag that it does not know, so another version gets only the oldest ones. */
    long major = strtol(version(), NULL, 10);
    bool known = major >= OLDEST_V8 && major <= NEWEST_V8;
    if (!known)
        record_warning(
            "This version of Node is unknown to memtrack. JS frames are named from its perf map alone, "
            "and can be wrong where V8 reused an address.");

    jit_diversions.perf_map_stream = !user_gave("--perf-basic-prof", false);
    jit_diversions.jitdump = known && !user_gave("--perf-prof", true);
    jit_diversions.log = !user_wants_v8_log();
    set_flags("--perf-basic-prof");
    if (known) set_flags("--perf-prof");
    if (!user_gave("--jitless", true)) set_flags("--interpreted-frames-native-stack");
    if (jit_diversions.log) set_flags("--no-logfile-per-isolate --logfile=" DISCARDED_LOG_NAME);
    if (process.settings.debug) log_line("switched on the symbols of V8 ", version());
}
