#include "common/mailbox.h"

#include "common/sys.h"

/* A word is `namespace << 32 | id << 8 | kind`. In an answer, the value replaces the namespace. */
enum { ID_SHIFT = 8, ID_MASK = 0xffffff, ANSWERED = 0x80 };

static uint64_t word_of(struct question question) {
    return (uint64_t)question.pid_namespace << 32 | (question.id & ID_MASK) << ID_SHIFT | question.kind;
}

static uint32_t answer_tag(struct question question) { return (uint32_t)word_of(question) | ANSWERED; }

/* An answer is overwritten only when no slot is free. It is then nearly always one whose asker was killed. */
int mailbox_post(struct mailbox *mailbox, struct question question) {
    for (int turn = 0; turn < 2 * MAILBOX_SLOTS; turn++) {
        int slot = turn % MAILBOX_SLOTS;
        uint64_t word = mailbox->slots[slot];
        if (word && !(turn >= MAILBOX_SLOTS && (word & ANSWERED))) continue;
        if (!atomic_compare_exchange_strong(&mailbox->slots[slot], &word, word_of(question))) continue;
        sys_signal(&mailbox->posted);
        return slot;
    }
    return -1;
}

bool mailbox_await(struct mailbox *mailbox, int slot, struct question question, uint64_t timeout_ns) {
    uint32_t answered = mailbox->answered;
    if (mailbox->slots[slot] == word_of(question)) sys_wait_on(&mailbox->answered, answered, timeout_ns);
    return mailbox->slots[slot] != word_of(question);
}

uint32_t mailbox_collect(struct mailbox *mailbox, int slot, struct question question) {
    uint64_t word = word_of(question);
    if (atomic_compare_exchange_strong(&mailbox->slots[slot], &word, 0) ||
        (uint32_t)word != answer_tag(question))
        return ANSWER_NONE;
    uint32_t answer = word >> 32;
    atomic_compare_exchange_strong(&mailbox->slots[slot], &word, 0);
    return answer;
}

bool mailbox_read(const struct mailbox *mailbox, int slot, struct question *out) {
    uint64_t word = mailbox->slots[slot];
    if (!word || (word & ANSWERED)) return false;
    *out = (struct question){(uint8_t)word, word >> ID_SHIFT & ID_MASK, word >> 32};
    return true;
}

void mailbox_answer(struct mailbox *mailbox, int slot, struct question question, uint32_t answer) {
    uint64_t word = word_of(question);
    atomic_compare_exchange_strong(&mailbox->slots[slot], &word,
                                   (uint64_t)answer << 32 | answer_tag(question));
    sys_signal(&mailbox->answered);
}
