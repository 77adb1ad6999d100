#include "graph.h"

#include <stdlib.h>

#define MAX_FUNCTION_BYTES 262144
#define MAX_BLOCKS 20000
#define MAX_NESTING_STEPS 2000000
#define MAX_STUB_BYTES 32
#define MAX_STUB_JUMPS 3

/* Whether the registers, as last set, hold the number of sched_yield; by register_use. */
typedef bool yield_numbers[3];

static bool yields(const elf_image *image, const instruction *step, yield_numbers numbers)
{
    import_kind import = step->through_slot ? ifp_image_import(image, step->target) : IMPORT_OTHER;
    bool found = step->role == ROLE_PAUSE || import == IMPORT_SCHED_YIELD ||
                 (import == IMPORT_SYSCALL && numbers[SETS_FIRST_ARGUMENT]) ||
                 (step->role == ROLE_SYSTEM_CALL && numbers[SETS_CALL_NUMBER]);
    numbers[step->sets] = step->sets_yield_number;
    return found;
}

/* Whether the code at `address` yields at once, as a linker's stub for sched_yield does. */
static bool leads_to_yield(const elf_image *image, uint64_t address, bool argument_is_yield)
{
    decode_function *decode = ifp_decoder_for(ifp_image_machine(image)).decode;
    yield_numbers numbers = {[SETS_FIRST_ARGUMENT] = argument_is_yield};
    for (int jumps = 0; jumps < MAX_STUB_JUMPS; jumps++) {
        uint8_t code[MAX_STUB_BYTES];
        size_t length = ifp_image_read(image, address, code, sizeof code);
        instruction step = {0};
        for (size_t at = 0; at < length && step.flow == FLOW_NEXT; at += step.length) {
            step = decode(&code[at], length - at, address + at);
            if (yields(image, &step, numbers))
                return true;
        }
        if (step.flow != FLOW_JUMP || step.through_slot)
            break;
        address = step.target;
    }
    return false;
}

static bool decode_all(const elf_image *image, address_range function, const uint8_t *code,
                       flow_graph *graph)
{
    decode_function *decode = ifp_decoder_for(ifp_image_machine(image)).decode;
    size_t capacity = 0;
    yield_numbers numbers = {false};
    for (uint64_t at = function.start; at < function.end;) {
        instruction step = decode(&code[at - function.start], function.end - at, at);
        if (yields(image, &step, numbers) ||
            (step.flow == FLOW_CALL && step.target && !step.through_slot &&
             leads_to_yield(image, step.target, numbers[SETS_FIRST_ARGUMENT])))
            step.role = ROLE_PAUSE;
        if (step.flow == FLOW_CALL)
            numbers[SETS_CALL_NUMBER] = numbers[SETS_FIRST_ARGUMENT] = false;
        if (!ifp_array_reserve(&graph->instructions, &capacity, graph->instruction_count + 1,
                               sizeof step))
            return false;
        graph->instructions[graph->instruction_count++] = step;
        at += step.length;
    }
    return true;
}

static bool branches_within(const instruction *step, address_range function)
{
    return (step->flow == FLOW_BRANCH || step->flow == FLOW_JUMP) && !step->through_slot &&
           step->target >= function.start && step->target < function.end;
}

/* `is_target` has a zero for each byte of the function. */
static bool split_blocks(flow_graph *graph, address_range function, uint8_t *is_target)
{
    for (size_t i = 0; i < graph->instruction_count; i++)
        if (branches_within(&graph->instructions[i], function))
            is_target[graph->instructions[i].target - function.start] = 1;
    size_t capacity = 0;
    uint64_t at = function.start;
    bool ended = true;
    for (size_t i = 0; i < graph->instruction_count; i++) {
        if (ended || is_target[at - function.start]) {
            if (graph->block_count == MAX_BLOCKS ||
                !ifp_array_reserve(&graph->blocks, &capacity, graph->block_count + 1,
                                   sizeof *graph->blocks))
                return false;
            graph->blocks[graph->block_count++] =
                (basic_block){.start = at, .first = i, .next = {NONE, NONE}, .outer = NONE};
        }
        graph->blocks[graph->block_count - 1].count++;
        ended =
            graph->instructions[i].flow != FLOW_NEXT && graph->instructions[i].flow != FLOW_CALL;
        at += graph->instructions[i].length;
    }
    return graph->block_count > 0;
}

static void link_blocks(flow_graph *graph, address_range function)
{
    for (size_t i = 0; i < graph->block_count; i++) {
        basic_block *block = &graph->blocks[i];
        const instruction *last = &graph->instructions[block->first + block->count - 1];
        if (last->flow != FLOW_JUMP && last->flow != FLOW_STOP && i + 1 < graph->block_count)
            block->next[0] = (int32_t)i + 1;
        if (branches_within(last, function))
            block->next[1] = (int32_t)ifp_count_up_to(graph->blocks, graph->block_count,
                                                      sizeof *block, last->target) -
                             1;
    }
}

/* Weaves `head` into the chain of loops around `inner`, which runs from deep to shallow. */
static void enclose(basic_block *blocks, int32_t inner, int32_t head, int64_t *steps_left)
{
    while (head != NONE && inner != head && --*steps_left > 0) {
        int32_t outer = blocks[inner].outer;
        if (outer == NONE || blocks[outer].depth < blocks[head].depth) {
            blocks[inner].outer = head;
            inner = head;
            head = outer;
        } else {
            inner = outer;
        }
    }
}

/*
 * One depth-first search, after Wei, Mao, Zou and Chen (SAS 2007): an edge to a block on the path
 * closes a loop. A backward branch alone proves nothing, since compilers put rare paths at the end.
 */
static void search_from(basic_block *blocks, int32_t root, int32_t *path, int64_t *steps_left)
{
    int32_t depth = 0;
    path[depth++] = root;
    blocks[root].depth = depth;
    while (depth > 0) {
        int32_t current = path[depth - 1];
        if (blocks[current].visits == IFP_COUNT(blocks->next)) {
            blocks[current].depth = 0;
            if (--depth > 0)
                enclose(blocks, path[depth - 1], blocks[current].outer, steps_left);
            continue;
        }
        int32_t next = blocks[current].next[blocks[current].visits++];
        if (next == NONE)
            continue;
        if (blocks[next].visits == 0) {
            path[depth++] = next;
            blocks[next].depth = depth;
            continue;
        }
        blocks[next].is_head |= blocks[next].depth > 0;
        while (next != NONE && blocks[next].depth == 0 && --*steps_left > 0)
            next = blocks[next].outer;
        enclose(blocks, current, next, steps_left);
    }
}

static bool find_loops(flow_graph *graph)
{
    int32_t *path = malloc(graph->block_count * sizeof *path);
    if (!path)
        return false;
    int64_t steps_left = MAX_NESTING_STEPS;
    /* The cases of a jump table have no edge that leads to them. */
    for (size_t root = 0; root < graph->block_count; root++)
        if (graph->blocks[root].visits == 0)
            search_from(graph->blocks, (int32_t)root, path, &steps_left);
    free(path);
    return steps_left > 0;
}

bool ifp_graph_build(const elf_image *image, address_range function, flow_graph *graph)
{
    *graph = (flow_graph){0};
    uint64_t length = function.end - function.start;
    if (!ifp_decoder_for(ifp_image_machine(image)).decode || length == 0 ||
        length > MAX_FUNCTION_BYTES)
        return false;
    uint8_t *code = calloc(2, length);
    bool split = code && ifp_image_read(image, function.start, code, length) == length &&
                 decode_all(image, function, code, graph) &&
                 split_blocks(graph, function, code + length);
    free(code);
    if (split)
        link_blocks(graph, function);
    return split && find_loops(graph);
}

void ifp_graph_release(flow_graph *graph)
{
    free(graph->instructions);
    free(graph->blocks);
}
