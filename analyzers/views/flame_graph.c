/* All sampled stacks as one tree, in which work and spinning have a root each. */
#include "facts/stacks.h"
#include "views/views.h"

#include <inferprof/hash.h>

#define MAX_BOXES 3000
#define LEAST_SHARE 0.0002 /* of all sampled time */
#define WORKING "Working"
#define SPINNING "Spinning"

static const ifp_column columns[] = {
    {"name", "Name", IFP_UNIT_TEXT, 0, "Of the program or function."},
    {"time_s", "Time", IFP_UNIT_SECONDS, 0, "CPU time in it and in what it called."},
    {"spinning", "Spinning", IFP_UNIT_TEXT, 0, "Whether that time was spent waiting on a CPU."},
};

static const ifp_table_plan plan = {
    "chart_flame",
    "Flame graph",
    "A box is a function, under the one that called it, and as wide as its CPU time over all "
    "threads. The order from left to right is that of size, and not of time.",
    IFP_TABLE_TREE,
    IFP_VOCABULARY(columns),
};

typedef struct {
    int64_t parent;   /* box 0 is above the roots */
    int64_t function; /* IFP_UNKNOWN for a root or a program, which have a name */
    const char *name;
    double time_s;
} box;

typedef struct {
    const ifp_facts *facts;
    box *boxes;
    size_t count;
    ifp_index index; /* from a parent and a key */
} tree;

/** Adds `part` to the box with its parent and this key, or makes one. Returns it; 0 on failure. */
static int32_t add_box(tree *flame, uint64_t key, box part)
{
    ifp_builder *builder = flame->facts->builder;
    int32_t place = ifp_index_find(&flame->index, (uint32_t)part.parent, key);
    if (place >= 0) {
        flame->boxes[place].time_s += part.time_s;
        return place;
    }
    place = (int32_t)flame->count;
    if (!ifp_build_append(builder, &flame->boxes, &flame->count, &part, sizeof part))
        return 0;
    if (!ifp_index_add(&flame->index, (uint32_t)part.parent, key, place))
        ifp_build_out_of_memory(builder);
    return place;
}

/* Boxes of one name are one, so a job's ranks share theirs. */
static int32_t add_named(tree *flame, int32_t parent, const char *name, double time_s)
{
    return add_box(flame, ifp_hash_text(IFP_HASH_START, name),
                   (box){parent, IFP_UNKNOWN, name, time_s});
}

static void add_stack(tree *flame, const char *root, const char *program, const ifp_stack *stack)
{
    if (!(stack->time_s > 0))
        return;
    int64_t functions[IFP_MAX_FRAMES];
    int32_t at = add_named(flame, add_named(flame, 0, root, stack->time_s), program, stack->time_s);
    for (unsigned i = ifp_stack_functions(flame->facts, stack, functions); i-- > 0;)
        at = add_box(flame, (uint64_t)functions[i], (box){at, functions[i], NULL, stack->time_s});
}

static void add_process(tree *flame, size_t process)
{
    const ifp_facts *facts = flame->facts;
    const ifp_profile *profile = facts->profile;
    ifp_selection samples = ifp_samples_of_process(facts, process);
    size_t working = 0;
    for (size_t i = 0; i < samples.count; i++) {
        size_t row = samples.rows[i];
        if (profile->sites.rows[profile->samples.rows[row].site].waiting != 1) {
            samples.rows[i] = samples.rows[working];
            samples.rows[working++] = row;
        }
    }
    for (int spins = 0; samples.count > 0 && spins <= 1; spins++) {
        ifp_selection part = spins
                                 ? (ifp_selection){samples.rows + working, samples.count - working}
                                 : (ifp_selection){samples.rows, working};
        ifp_stacks stacks = ifp_sum_stacks(facts, part, true);
        for (size_t i = 0; i < stacks.count; i++)
            add_stack(flame, spins ? SPINNING : WORKING,
                      ifp_process_name(&profile->processes.rows[process]), &stacks.rows[i]);
    }
}

/** For each box, its children that are wide enough to keep, the widest first. NULL on failure. */
static ifp_selection *widest_children(const tree *flame)
{
    ifp_builder *builder = flame->facts->builder;
    double *time_s = ifp_build_array(builder, flame->count, sizeof *time_s);
    ifp_selection *children = ifp_build_array(builder, flame->count, sizeof *children);
    if (!time_s || !children)
        return NULL;
    for (size_t i = 0; i < flame->count; i++)
        if (flame->boxes[i].time_s >= LEAST_SHARE * flame->facts->code.sampled_s)
            time_s[i] = flame->boxes[i].time_s;
    ifp_selection widest = ifp_select_greatest(builder, time_s, flame->count);
    for (size_t i = 0; i < widest.count && i < MAX_BOXES; i++)
        ifp_select_also(builder, &children[flame->boxes[widest.rows[i]].parent],
                        (ifp_selection){&widest.rows[i], 1});
    return children;
}

static void add_rows(const tree *flame, const ifp_selection *children, size_t parent,
                     unsigned depth, bool spinning, ifp_draft *draft)
{
    for (size_t i = 0; i < children[parent].count; i++) {
        size_t place = children[parent].rows[i];
        const box *own = &flame->boxes[place];
        if (depth == 0)
            spinning = strcmp(own->name, SPINNING) == 0;
        ifp_draft_row(draft, depth);
        ifp_put_text(draft, "name",
                     own->name ? own->name
                               : ifp_brief_name(draft->builder,
                                                &flame->facts->code.functions[own->function]));
        ifp_put_number(draft, "time_s", own->time_s);
        ifp_put_flag(draft, "spinning", spinning);
        add_rows(flame, children, place, depth + 1, spinning, draft);
    }
}

void ifp_add_flame_graph(const ifp_facts *facts, ifp_layout *layout)
{
    tree flame = {.facts = facts};
    if (!ifp_has_enough_samples(facts) ||
        !ifp_build_append(facts->builder, &flame.boxes, &flame.count, &(box){0}, sizeof(box)))
        return;
    for (size_t i = 0; i < facts->profile->processes.count; i++)
        add_process(&flame, i);
    ifp_index_release(&flame.index);
    const ifp_selection *children = widest_children(&flame);
    if (!children)
        return;
    ifp_draft draft = ifp_draft_begin(facts->builder, &plan);
    add_rows(&flame, children, 0, 0, false, &draft);
    if (draft.table.row_count + 1 < flame.count)
        draft.table.note = "The narrowest boxes are left out, and count in those above them. "
                           "report --format folded has every stack.";
    ifp_layout_chart(layout, (ifp_chart){.kind = IFP_CHART_FLAME,
                                         .table = ifp_draft_finish(&draft),
                                         .x = "name",
                                         .y = {"time_s", "spinning"},
                                         .y_title = "CPU time"});
}
