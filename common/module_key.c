#include "common/module_key.h"

#include <elf.h>
#include <string.h>
#include <sys/stat.h>

#include "common/cursor.h"
#include "common/hash.h"
#include "common/sys.h"

enum { ELF_NOTES_MAX = 1024, NAME_MAX_IN_KEY = 96 };

struct source {
    int fd;
    const uint8_t *image; /* read instead of `fd` when set */
    size_t size;
};

static bool read_at(const struct source *source, uint64_t offset, size_t size, void *out) {
    if (offset > source->size || size > source->size - offset) return false;
    if (!source->image) return sys_pread(source->fd, out, size, offset) == (long)size;
    memcpy(out, source->image + offset, size);
    return true;
}

static void find_build_id(const struct source *source, const Elf64_Phdr *segment,
                          struct module_identity *identity) {
    uint8_t notes[ELF_NOTES_MAX];
    size_t size = segment->p_filesz < sizeof notes ? segment->p_filesz : sizeof notes;
    if (!read_at(source, segment->p_offset, size, notes)) return;

    struct cursor c = cursor_over(notes, size);
    size_t alignment = segment->p_align == 8 ? 8 : 4;
    while (cursor_left(&c)) {
        uint32_t name_size = cursor_u32(&c), id_size = cursor_u32(&c), type = cursor_u32(&c);
        const char *name = cursor_take(&c, name_size);
        cursor_take(&c, -(size_t)(c.at - notes) % alignment);
        const void *id = cursor_take(&c, id_size);
        if (c.failed) return;
        if (type == NT_GNU_BUILD_ID && name_size == 4 && !memcmp(name, "GNU", 4) && id_size <= BUILD_ID_MAX) {
            memcpy(identity->build_id, id, id_size);
            identity->build_id_size = id_size;
            return;
        }
        cursor_take(&c, -(size_t)(c.at - notes) % alignment);
    }
}

static bool identify(const struct source *source, uint64_t modified_ns, struct module_identity *out) {
    Elf64_Ehdr header = {0};
    if (!read_at(source, 0, sizeof header, &header) || memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 ||
        header.e_ident[EI_CLASS] != ELFCLASS64)
        return false;
    *out = (struct module_identity){.file_size = source->size, .modified_ns = modified_ns};
    for (size_t i = 0; i < header.e_phnum && !out->build_id_size; i++) {
        Elf64_Phdr segment = {0};
        if (!read_at(source, header.e_phoff + i * sizeof segment, sizeof segment, &segment)) break;
        if (segment.p_type == PT_NOTE) find_build_id(source, &segment, out);
    }
    return true;
}

bool module_identity_read(int fd, struct module_identity *out) {
    struct stat status;
    if (sys_fstat(fd, &status) < 0 || !S_ISREG(status.st_mode)) return false;
    struct source source = {.fd = fd, .size = (size_t)status.st_size};
    return identify(&source, timespec_ns(status.st_mtim), out);
}

bool module_identity_of_image(const void *image, size_t size, struct module_identity *out) {
    return identify(&(struct source){.fd = -1, .image = image, .size = size}, 0, out);
}

void module_identity_from_metadata(const struct metadata *metadata, struct module_identity *out) {
    memset(out, 0, sizeof *out);
    out->build_id_size =
        metadata->place.build_id.size < BUILD_ID_MAX ? metadata->place.build_id.size : BUILD_ID_MAX;
    if (out->build_id_size) memcpy(out->build_id, metadata->place.build_id.data, out->build_id_size);
    out->file_size = metadata->place.file_size;
    out->modified_ns = metadata->place.modified_ns;
}

uint64_t module_identity_hash(const struct module_identity *identity) {
    if (identity->build_id_size) return hash_bytes(identity->build_id, identity->build_id_size);
    uint64_t stamp[] = {identity->file_size, identity->modified_ns};
    return hash_bytes(stamp, sizeof stamp);
}

void module_key(const char *path, const struct module_identity *identity, char out[MODULE_KEY_SIZE]) {
    const char *slash = strrchr(path, '/');
    size_t length = 0;
    for (const char *c = slash ? slash + 1 : path; *c && length < NAME_MAX_IN_KEY; c++) {
        bool letter = (*c | 0x20) >= 'a' && (*c | 0x20) <= 'z', digit = *c >= '0' && *c <= '9';
        out[length] = (char)(letter || digit || (length && strchr("._+-", *c)) ? *c : '_');
        length++;
    }
    out[length++] = '-';
    uint64_t hash = module_identity_hash(identity);
    for (int shift = 60; shift >= 0; shift -= 4) out[length++] = "0123456789abcdef"[hash >> shift & 15];
    out[length] = '\0';
}
