/* Reads values out of a YAML document, with errors that name the file and the line. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <yaml.h>

struct yaml_file {
    const char *path;
    yaml_document_t document;
    GError **error;
};

/* On success the caller deletes the document. */
bool yaml_file_load(struct yaml_file *file, const char *text, size_t size);

/* Sets the error and returns false. */
bool yaml_fail(struct yaml_file *file, const yaml_node_t *node, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* Fails with the nearest of the known keys as a suggestion. */
bool yaml_fail_unknown(struct yaml_file *file, const yaml_node_t *key, const char *const *known);

/* Nothing, `~` or `null`, without quotes. */
bool yaml_is_null(const yaml_node_t *node);

/* NULL, with an error, unless it is a single value. */
const char *yaml_text(struct yaml_file *file, const yaml_node_t *node, const char *what);

/* Whether a key stands in the mapping itself, and not in one that it merges. */
bool yaml_is_own_key(struct yaml_file *file, const yaml_node_t *mapping, const yaml_node_t *key);

typedef bool yaml_visitor(struct yaml_file *file, const yaml_node_t *key, const char *name,
                          const yaml_node_t *value, void *context);
/*
 * Visits each pair of a mapping and of those that it merges (`<<`), until one fails. Of the values of a key,
 * the one that wins comes last, and a null hides those that it wins over. A key twice in one mapping is an
 * error.
 */
bool yaml_each_pair(struct yaml_file *file, const yaml_node_t *mapping, const char *what, yaml_visitor *visit,
                    void *context);
