#include "common/settings.h"

#include "common/text.h"
#include "common/units.h"

enum { OBJECT_SAMPLE_BYTES = 128 << 10, OBJECT_SAMPLE_BYTES_MAX = 1 << 30, MAX_SIZE_MIN = 10000000 };

/* Returns the index of `value` among the words, ignoring case and surrounding spaces, or -1. */
static int choose(const char *value, const char *const *words) {
    value += strspn(value, " \t");
    size_t length = strcspn(value, " \t\r\n");
    if (value[length + strspn(value + length, " \t\r\n")]) return -1;
    for (int i = 0; words[i]; i++) {
        size_t same = 0;
        while (same < length && (value[same] | 0x20) == words[i][same]) same++;
        if (same == length && !words[i][same]) return i;
    }
    return -1;
}

static bool parse_switch(const char *value, bool *out) {
    int word =
        choose(value, (const char *const[]){"0", "1", "off", "on", "no", "yes", "false", "true", NULL});
    if (word >= 0) *out = word % 2;
    return word >= 0;
}

static bool parse_output(const char *value, struct settings *settings) {
    settings->output = value;
    return true;
}

static bool parse_v8_flags(const char *value, struct settings *settings) {
    settings->v8_flags = value;
    return true;
}

static bool parse_unwind(const char *value, struct settings *settings) {
    int word = choose(value, (const char *const[]){"dwarf", "fp", "none", NULL});
    if (word >= 0) settings->unwind = word;
    return word >= 0;
}

static bool parse_stack_size(const char *value, struct settings *settings) {
    return parse_size(value, &settings->stack_size);
}

static bool parse_sample(const char *value, struct settings *settings) {
    return parse_size(value, &settings->sample_bytes);
}

static bool parse_objects(const char *value, struct settings *settings) {
    uint64_t bytes = 0;
    bool is_valid = !choose(value, (const char *const[]){"off", NULL}) ||
                    (parse_size(value, &bytes) && bytes <= OBJECT_SAMPLE_BYTES_MAX);
    if (is_valid) settings->object_sample_bytes = bytes;
    return is_valid;
}

static bool parse_runtimes(const char *value, struct settings *settings) {
    return parse_switch(value, &settings->runtimes);
}

static bool parse_python_objects(const char *value, struct settings *settings) {
    return parse_switch(value, &settings->python_objects);
}

static bool parse_retainers(const char *value, struct settings *settings) {
    return parse_switch(value, &settings->retainers);
}

static bool parse_max_size(const char *value, struct settings *settings) {
    uint64_t bytes = 0;
    bool is_valid = parse_size(value, &bytes) && (!bytes || bytes >= MAX_SIZE_MIN);
    if (is_valid) settings->max_size = bytes;
    return is_valid;
}

static bool parse_keep_raw(const char *value, struct settings *settings) {
    return parse_switch(value, &settings->keep_raw);
}

static bool parse_log(const char *value, struct settings *settings) {
    int word = choose(value, (const char *const[]){"quiet", "debug", NULL});
    settings->debug = word == 1;
    return word >= 0;
}

const struct setting setting_table[] = {
    {"MEMTRACK_OUTPUT", "output", "PROFILE", "The profile folder", "a folder", "./profile", parse_output},
    {"MEMTRACK_UNWIND", "unwind", "dwarf|fp|none", "Record whole stacks, frame-pointer chains or no stacks",
     "dwarf, fp or none", "dwarf", parse_unwind},
    {"MEMTRACK_STACK_SIZE", "stack-size", "SIZE", "Most stack bytes captured for an allocation",
     "a size such as 64k", "the whole stack", parse_stack_size},
    {"MEMTRACK_SAMPLE", "sample", "SIZE", "Mean bytes between sampled allocations", "a size such as 512k",
     "0, every allocation", parse_sample},
    {"MEMTRACK_OBJECTS", "objects", "SIZE|off", "Mean bytes between sampled objects in a runtime's heap",
     "off or a size up to 1g, such as 16k", "128k", parse_objects},
    {"MEMTRACK_RUNTIMES", "runtimes", "0|1", "0 leaves the settings of language runtimes alone", "0 or 1",
     "1", parse_runtimes},
    {"MEMTRACK_PYTHON_OBJECTS", "python-objects", "0|1", "1 also tracks each small Python object", "0 or 1",
     "0", parse_python_objects},
    {"MEMTRACK_RETAINERS", "retainers", "0|1",
     "1 finds what keeps memory alive, and what is lost, when the program begins to exit", "0 or 1", "0",
     parse_retainers},
    {"MEMTRACK_MAX_SIZE", "max-size", "SIZE", "Most disk for the run; the oldest detail goes first",
     "a size of at least 10MB", "no limit", parse_max_size},
    {"MEMTRACK_KEEP_RAW", "keep-raw", "0|1", "1 also keeps the raw stacks that the collector has unwound",
     "0 or 1", "0", parse_keep_raw},
    {"MEMTRACK_V8_FLAGS", "v8-flags", "FLAGS",
     "V8 flags for every Node process, also those that NODE_OPTIONS refuses", "flags", "none",
     parse_v8_flags},
    {"MEMTRACK_LOG", "log", "quiet|debug", "debug explains what happens", "quiet or debug", "quiet",
     parse_log},
    {0},
};

struct settings settings_read(char *const *environment,
                              void (*complain)(const struct setting *setting, const char *value)) {
    struct settings settings = {.runtimes = true, .object_sample_bytes = OBJECT_SAMPLE_BYTES};
    for (const struct setting *setting = setting_table; setting->variable; setting++) {
        const char *value = environment_get(environment, setting->variable);
        if (value && *value && !setting->parse(value, &settings) && complain) complain(setting, value);
    }
    return settings;
}

const char *settings_output(const struct settings *settings) {
    return settings->output ? settings->output : "profile";
}
