/* x86-64 instructions, through Zydis. */
#include "instruction.h"

#include <Zydis/Zydis.h>
#include <string.h>

#define X86_64_SCHED_YIELD 24
#define FLAGS_BIT (1U << 16)

static uint32_t register_bit(ZydisRegister name)
{
    if (ZydisRegisterGetClass(name) == ZYDIS_REGCLASS_FLAGS)
        return FLAGS_BIT;
    ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name);
    bool general = whole >= ZYDIS_REGISTER_RAX && whole <= ZYDIS_REGISTER_R15;
    return general ? 1U << (whole - ZYDIS_REGISTER_RAX) : 0;
}

static uint16_t register_bits(ZydisRegister name)
{
    switch (ZydisRegisterGetClass(name)) {
    case ZYDIS_REGCLASS_XMM:
        return 128;
    case ZYDIS_REGCLASS_YMM:
        return 256;
    case ZYDIS_REGCLASS_ZMM:
    case ZYDIS_REGCLASS_TMM: /* the width of a tile's row */
        return 512;
    default:
        return 0;
    }
}

static void read_operand(const ZydisDecodedOperand *operand, instruction *out)
{
    bool read = operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ;
    bool written = operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
    if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER) {
        out->reads |= read ? register_bit(operand->reg.value) : 0;
        out->writes |= written ? register_bit(operand->reg.value) : 0;
        if (register_bits(operand->reg.value) > out->vector_bits)
            out->vector_bits = register_bits(operand->reg.value);
    } else if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY) {
        out->address_reads |= register_bit(operand->mem.base) | register_bit(operand->mem.index);
        out->reads |= out->address_reads;
        out->on_stack |= operand->mem.base == ZYDIS_REGISTER_RSP;
        out->loads |= read;
        out->stores |= written;
    }
}

static bool contains_any(const char *name, const char *const *parts)
{
    while (*parts && !strstr(name, *parts))
        parts++;
    return *parts != NULL;
}

/* Such as `xor a, a`, whose result does not depend on the register. */
static bool makes_constant(const ZydisDecodedInstruction *decoded,
                           const ZydisDecodedOperand *operands, const char *name)
{
    static const char *const cancelling[] = {"xor", "sub", "pcmpeq", NULL};
    if (decoded->operand_count_visible < 2)
        return false;
    const ZydisDecodedOperand *last = &operands[decoded->operand_count_visible - 1];
    return last->type == ZYDIS_OPERAND_TYPE_REGISTER && last[-1].type == last->type &&
           last[-1].reg.value == last->reg.value && contains_any(name, cancelling) &&
           !strstr(name, "msub") && !strstr(name, "hsub");
}

/* Zydis's categories follow the extensions, so what an instruction does is told from its name. */
static void classify_vector(const char *name, instruction *out)
{
    static const char *const arithmetic[] = {
        "add",    "sub", "mul", "div", "sqrt",   "rcp",  "min", "max",  "dpp",   "dpb",
        "dpw",    "dpf", "avg", "sad", "abs",    "sign", "cmp", "comi", "round", "scale",
        "getexp", "sll", "srl", "sra", "popcnt", "aes",  "sha", "gf2",  NULL};
    static const char *const logic[] = {"and", "or", "ternlog", NULL};
    name += name[0] == 'v';
    const char *ending = name + strlen(name) - 2;
    bool scalar = name[0] != 'p' && name[0] != 't' && ending[0] == 's' && strchr("sdh", ending[1]);
    if (scalar || strcmp(name, "movd") == 0 || strcmp(name, "movq") == 0)
        out->vector_bits = 0;
    if (contains_any(name, arithmetic))
        out->role = ROLE_ARITHMETIC;
    else if (out->vector_bits && !strstr(name, "cvt") && !strstr(name, "insr") &&
             (out->loads || out->stores || contains_any(name, logic)))
        out->role = ROLE_TRANSFER;
}

static role_kind scalar_role(const ZydisDecodedInstruction *decoded)
{
    switch (decoded->mnemonic) {
    case ZYDIS_MNEMONIC_PAUSE:
    case ZYDIS_MNEMONIC_TPAUSE:
    case ZYDIS_MNEMONIC_UMWAIT:
    case ZYDIS_MNEMONIC_MWAITX:
        return ROLE_PAUSE;
    case ZYDIS_MNEMONIC_SYSCALL:
        return ROLE_SYSTEM_CALL;
    case ZYDIS_MNEMONIC_RDTSC:
    case ZYDIS_MNEMONIC_RDTSCP:
        return ROLE_CLOCK;
    case ZYDIS_MNEMONIC_MUL:
    case ZYDIS_MNEMONIC_MULX:
    case ZYDIS_MNEMONIC_IMUL:
    case ZYDIS_MNEMONIC_DIV:
    case ZYDIS_MNEMONIC_IDIV:
        return ROLE_ARITHMETIC;
    case ZYDIS_MNEMONIC_XOR:
        return ROLE_BITS;
    default:
        break;
    }
    ZydisInstructionCategory category = decoded->meta.category;
    if (category == ZYDIS_CATEGORY_SHIFT || category == ZYDIS_CATEGORY_ROTATE)
        return ROLE_BITS;
    return category == ZYDIS_CATEGORY_X87_ALU ? ROLE_ARITHMETIC : ROLE_PLAIN;
}

static flow_kind flow_of(const ZydisDecodedInstruction *decoded)
{
    switch (decoded->meta.category) {
    case ZYDIS_CATEGORY_COND_BR:
        return FLOW_BRANCH;
    case ZYDIS_CATEGORY_UNCOND_BR:
        return FLOW_JUMP;
    case ZYDIS_CATEGORY_CALL:
        return FLOW_CALL;
    case ZYDIS_CATEGORY_RET:
    case ZYDIS_CATEGORY_INTERRUPT:
        return FLOW_STOP;
    default:
        return decoded->mnemonic == ZYDIS_MNEMONIC_UD2 ? FLOW_STOP : FLOW_NEXT;
    }
}

instruction ifp_decode_x86(const uint8_t *bytes, size_t available, uint64_t address)
{
    ZydisDecoder zydis;
    ZydisDecodedInstruction decoded;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    ZydisDecoderInit(&zydis, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(&zydis, bytes, available, &decoded, operands)))
        return (instruction){.length = 1, .flow = FLOW_STOP, .unknown = true};
    instruction out = {.length = decoded.length, .flow = flow_of(&decoded)};
    if (decoded.mnemonic == ZYDIS_MNEMONIC_NOP)
        return out;
    for (size_t i = 0; i < decoded.operand_count; i++)
        read_operand(&operands[i], &out);

    ZyanU64 target;
    if (out.flow != FLOW_NEXT && out.flow != FLOW_STOP &&
        ZYAN_SUCCESS(ZydisCalcAbsoluteAddress(&decoded, operands, address, &target))) {
        out.target = target;
        out.through_slot = operands[0].type == ZYDIS_OPERAND_TYPE_MEMORY;
    }
    const char *name = ZydisMnemonicGetString(decoded.mnemonic);
    if (makes_constant(&decoded, operands, name))
        out.reads = out.vector_bits = 0;
    else if (out.vector_bits)
        classify_vector(name, &out);
    else
        out.role = scalar_role(&decoded);

    out.unknown = decoded.meta.category == ZYDIS_CATEGORY_STRINGOP;
    /* Trying for a lock changes nothing while another thread holds it. */
    if (decoded.mnemonic == ZYDIS_MNEMONIC_XCHG || decoded.mnemonic == ZYDIS_MNEMONIC_CMPXCHG)
        out.stores = false;
    out.sets = out.writes & register_bit(ZYDIS_REGISTER_RAX)   ? SETS_CALL_NUMBER
               : out.writes & register_bit(ZYDIS_REGISTER_RDI) ? SETS_FIRST_ARGUMENT
                                                               : SETS_NOTHING;
    out.sets_yield_number = decoded.mnemonic == ZYDIS_MNEMONIC_MOV &&
                            operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE &&
                            operands[1].imm.value.u == X86_64_SCHED_YIELD;
    return out;
}
