/*
 * The identity of an ELF file, and the name `<file name>-<hash>` that it has under `profile/modules/`.
 * The hash is of the build-id, or of the size and modification time where there is none. Nothing here
 * allocates, so the preload can use it.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "common/metadata.h"

enum { BUILD_ID_MAX = 64, MODULE_KEY_SIZE = 128 };

#define MODULES_FOLDER "modules"
/* `<key>.pinned` is a plain copy of a file that might not outlive the run. Harvesting replaces it. */
#define MODULE_PINNED_SUFFIX ".pinned"

struct module_identity {
    uint8_t build_id[BUILD_ID_MAX];
    uint32_t build_id_size; /* 0 without a build-id */
    uint64_t file_size;
    uint64_t modified_ns;
};

/* Reads the identity of an open file. Fails unless it is a regular 64-bit ELF file. */
bool module_identity_read(int fd, struct module_identity *out);
/* The same for an image in memory, such as the vDSO. */
bool module_identity_of_image(const void *image, size_t size, struct module_identity *out);

/* From a placement's record. Padding is zeroed too, so identities can be compared as bytes. */
void module_identity_from_metadata(const struct metadata *metadata, struct module_identity *out);

uint64_t module_identity_hash(const struct module_identity *identity);

/* The key holds only letters, digits and `._+-`, and ends in `-` and the hash as 16 hex digits. */
void module_key(const char *path, const struct module_identity *identity, char out[MODULE_KEY_SIZE]);
