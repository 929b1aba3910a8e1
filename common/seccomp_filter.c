#include "common/seccomp_filter.h"

#include <stdbool.h>
#include <string.h>

struct machine {
    uint32_t a, x, memory[BPF_MEMWORDS];
};

static bool load(const struct machine *machine, struct sock_filter step, const struct seccomp_data *call,
                 uint32_t *out) {
    switch (BPF_MODE(step.code)) {
    case BPF_IMM:
        *out = step.k;
        return true;
    case BPF_LEN:
        *out = sizeof *call;
        return true;
    case BPF_MEM:
        *out = machine->memory[step.k % BPF_MEMWORDS];
        return true;
    default:
        return step.k <= sizeof *call - sizeof *out && memcpy(out, (const char *)call + step.k, sizeof *out);
    }
}

static uint32_t calculate(unsigned operation, uint32_t a, uint32_t operand) {
    switch (operation) {
    case BPF_ADD:
        return a + operand;
    case BPF_SUB:
        return a - operand;
    case BPF_MUL:
        return a * operand;
    case BPF_DIV:
        return a / operand;
    case BPF_OR:
        return a | operand;
    case BPF_AND:
        return a & operand;
    case BPF_XOR:
        return a ^ operand;
    case BPF_LSH:
        return a << operand % 32;
    case BPF_RSH:
        return a >> operand % 32;
    default:
        return -a;
    }
}

static uint32_t jump_distance(struct sock_filter step, uint32_t a, uint32_t operand) {
    unsigned test = BPF_OP(step.code);
    if (test == BPF_JA) return step.k;
    bool holds = test == BPF_JEQ   ? a == operand
                 : test == BPF_JGT ? a > operand
                 : test == BPF_JGE ? a >= operand
                                   : a & operand;
    return holds ? step.jt : step.jf;
}

uint32_t seccomp_filter_run(const struct sock_filter *program, size_t length,
                            const struct seccomp_data *call) {
    struct machine machine = {0};
    for (size_t at = 0; at < length; at++) {
        struct sock_filter step = program[at];
        unsigned class = BPF_CLASS(step.code);
        uint32_t operand = BPF_SRC(step.code) == BPF_X ? machine.x : step.k;
        switch (class) {
        case BPF_LD:
        case BPF_LDX:
            if (!load(&machine, step, call, class == BPF_LD ? &machine.a : &machine.x))
                return SECCOMP_RET_KILL;
            break;
        case BPF_ST:
        case BPF_STX:
            machine.memory[step.k % BPF_MEMWORDS] = class == BPF_ST ? machine.a : machine.x;
            break;
        case BPF_ALU:
            if (BPF_OP(step.code) == BPF_DIV && !operand) return SECCOMP_RET_KILL;
            machine.a = calculate(BPF_OP(step.code), machine.a, operand);
            break;
        case BPF_JMP:
            at += jump_distance(step, machine.a, operand);
            break;
        case BPF_RET:
            return BPF_RVAL(step.code) == BPF_A ? machine.a : step.k;
        default:
            machine.x = machine.a = BPF_MISCOP(step.code) == BPF_TAX ? machine.a : machine.x;
        }
    }
    return SECCOMP_RET_KILL;
}
