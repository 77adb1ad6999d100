/* What can be told from bit patterns, without a disassembler. */
#include "instruction.h"

#include <string.h>

#define AARCH64_SCHED_YIELD 124
#define MAX_GUESSED_LOOP_BYTES 32

typedef struct {
    uint32_t mask, value;
    flow_kind flow;
    role_kind role;
    int offset_shift, offset_bits; /* of a signed distance in words */
} aarch64_form;

static const aarch64_form aarch64_forms[] = {
    {0xfc000000, 0x14000000, FLOW_JUMP, ROLE_PLAIN, 0, 26},      /* b */
    {0xfc000000, 0x94000000, FLOW_CALL, ROLE_PLAIN, 0, 26},      /* bl */
    {0xff000000, 0x54000000, FLOW_BRANCH, ROLE_PLAIN, 5, 19},    /* b.cond */
    {0x7e000000, 0x34000000, FLOW_BRANCH, ROLE_PLAIN, 5, 19},    /* cbz, cbnz */
    {0x7e000000, 0x36000000, FLOW_BRANCH, ROLE_PLAIN, 5, 14},    /* tbz, tbnz */
    {0xfeff0000, 0xd63f0000, FLOW_CALL, ROLE_PLAIN, 0, 0},       /* blr */
    {0xfe9f0000, 0xd61f0000, FLOW_STOP, ROLE_PLAIN, 0, 0},       /* br, ret */
    {0xffe0001f, 0xd4200000, FLOW_STOP, ROLE_PLAIN, 0, 0},       /* brk */
    {0xffffffff, 0xd503203f, FLOW_NEXT, ROLE_PAUSE, 0, 0},       /* yield */
    {0xffffffff, 0xd503205f, FLOW_NEXT, ROLE_PAUSE, 0, 0},       /* wfe */
    {0xffffffff, 0xd5033fdf, FLOW_NEXT, ROLE_PAUSE, 0, 0},       /* isb */
    {0xffffffff, 0xd4000001, FLOW_NEXT, ROLE_SYSTEM_CALL, 0, 0}, /* svc #0 */
    {0xffffffe0, 0xd53be040, FLOW_NEXT, ROLE_CLOCK, 0, 0},       /* mrs cntvct_el0 */
    {0x0e000000, 0x0e000000, FLOW_NEXT, ROLE_ARITHMETIC, 0, 0},  /* floating point and NEON */
    {0x1e000000, 0x04000000, FLOW_NEXT, ROLE_ARITHMETIC, 0, 0},  /* SVE */
    {0x1f000000, 0x1b000000, FLOW_NEXT, ROLE_ARITHMETIC, 0, 0},  /* integer products */
};

static instruction decode_aarch64(const uint8_t *bytes, size_t available, uint64_t address)
{
    uint32_t word;
    if (available < sizeof word)
        return (instruction){.length = (uint8_t)available, .flow = FLOW_STOP};
    memcpy(&word, bytes, sizeof word);
    instruction out = {.length = sizeof word};
    if ((word & 0x7fe0001f) == 0x52800008) { /* mov x8, #number */
        out.sets = SETS_CALL_NUMBER;
        out.sets_yield_number = (word >> 5 & 0xffff) == AARCH64_SCHED_YIELD;
    }
    for (size_t i = 0; i < IFP_COUNT(aarch64_forms); i++) {
        const aarch64_form *form = &aarch64_forms[i];
        if ((word & form->mask) != form->value)
            continue;
        out.flow = form->flow;
        out.role = form->role;
        if (form->offset_bits) {
            uint64_t sign = UINT64_C(1) << (form->offset_bits - 1);
            uint64_t field = word >> form->offset_shift & (2 * sign - 1);
            out.target = address + ((field ^ sign) - sign) * sizeof word;
        }
        break;
    }
    return out;
}

decoder ifp_decoder_for(machine_kind machine)
{
#ifdef IFP_HAVE_ZYDIS
    if (machine == MACHINE_X86_64)
        return (decoder){ifp_decode_x86, true};
#endif
    return (decoder){machine == MACHINE_AARCH64 ? decode_aarch64 : NULL, false};
}

static instruction aarch64_before(const elf_image *image, uint64_t address)
{
    uint8_t word[4];
    if (address % sizeof word || !ifp_image_read(image, address - sizeof word, word, sizeof word))
        return (instruction){0};
    return decode_aarch64(word, sizeof word, address - sizeof word);
}

/* The length of an x86 `ff /2`, which calls through a register or memory; 0 for other bytes. */
static size_t indirect_call_length(const uint8_t *code)
{
    int mode = code[1] >> 6;
    int base = code[1] & 7;
    if (code[0] != 0xff || (code[1] >> 3 & 7) != 2)
        return 0;
    if (mode == 3)
        return 2;
    bool indexed = base == 4;
    bool absolute = mode == 0 && (indexed ? code[2] & 7 : base) == 5;
    return 2 + indexed + (mode == 1) + (mode == 2 || absolute ? 4 : 0);
}

bool ifp_follows_call(const elf_image *image, uint64_t address)
{
    if (ifp_image_machine(image) == MACHINE_AARCH64)
        return aarch64_before(image, address).flow == FLOW_CALL;
    enum {
        LONGEST = 7
    };
    uint8_t code[LONGEST + 1] = {0};
    if (ifp_image_machine(image) != MACHINE_X86_64 ||
        ifp_image_read(image, address - LONGEST, code, LONGEST) != LONGEST)
        return false;
    for (size_t length = 2; length <= LONGEST; length++)
        if (indirect_call_length(&code[LONGEST - length]) == length)
            return true;
    return code[LONGEST - 5] == 0xe8;
}

bool ifp_follows_system_call(const elf_image *image, uint64_t address)
{
    if (ifp_image_machine(image) == MACHINE_AARCH64)
        return aarch64_before(image, address).role == ROLE_SYSTEM_CALL;
    uint8_t code[2] = {0};
    ifp_image_read(image, address - sizeof code, code, sizeof code);
    return ifp_image_machine(image) == MACHINE_X86_64 && code[0] == 0x0f && code[1] == 0x05;
}

/* How far back the x86 branch that ends at `end` leads, if that is within 256 bytes; or else 0. */
static size_t distance_back(const uint8_t *end)
{
    if ((end[-2] & 0xf0) == 0x70 || end[-2] == 0xeb)
        return end[-1] & 0x80 ? 256 - (size_t)end[-1] : 0;
    bool long_form = end[-5] == 0xe9 || (end[-6] == 0x0f && (end[-5] & 0xf0) == 0x80);
    return long_form && (end[-3] & end[-2] & end[-1]) == 0xff ? 256 - (size_t)end[-4] : 0;
}

bool ifp_guess_pause_loop(const elf_image *image, uint64_t address, address_range *loop)
{
    if (ifp_image_machine(image) != MACHINE_X86_64)
        return false;
    uint8_t code[2 * MAX_GUESSED_LOOP_BYTES];
    uint64_t first = address - MAX_GUESSED_LOOP_BYTES;
    size_t length = ifp_image_read(image, first, code, sizeof code);
    for (size_t end = MAX_GUESSED_LOOP_BYTES + 2; end <= length; end++) {
        size_t back = distance_back(&code[end]);
        if (back > 0 && back <= MAX_GUESSED_LOOP_BYTES && end - back <= MAX_GUESSED_LOOP_BYTES &&
            memmem(&code[end - back], back, "\xf3\x90", 2)) {
            *loop = (address_range){first + end - back, first + end};
            return true;
        }
    }
    return false;
}
