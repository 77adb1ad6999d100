/* Hot loops and their vector widths, and the finding that these are too narrow. */
#include "findings.h"
#include "ggml.h"
#include "layout.h"
#include "stacks.h"
#include "wording.h"

#include <inferprof/checked.h>
#include <inttypes.h>
#include <string.h>

#define SHOWN_LOOPS 15
#define LISTED_LOOPS 200
/* 256 bits on a CPU that offers 512 is no fault: compilers choose it, and it is often as fast. */
#define WIDE_BITS 256
#define NARROW_PCT 30.0
#define LEAST_NARROW_S 0.05

static const ifp_column columns[] = {
    {"function", "Loop in", IFP_UNIT_TEXT, IFP_COLUMN_CODE | IFP_COLUMN_SYMBOL,
     "The function that holds the loop."},
    {"share_pct", "Share", IFP_UNIT_PERCENT, IFP_COLUMN_BAR, "Of all sampled CPU time."},
    {"time_s", "Time", IFP_UNIT_SECONDS, 0, "Sampled CPU time, over all threads."},
    IFP_WIDTH_COLUMNS,
    {"offered", "CPU offers", IFP_UNIT_TEXT, 0, "The widest vectors that the CPU has."},
    {"offered_bits", "Offered bits", IFP_UNIT_COUNT, IFP_COLUMN_DATA_ONLY, "That width in bits."},
    {"waiting", "Waiting", IFP_UNIT_TEXT, IFP_COLUMN_DATA_ONLY, "Time here is spin time."},
    {"address", "Address", IFP_UNIT_TEXT, IFP_COLUMN_CODE, "Its module, and its start in there."},
    {"source", "Source", IFP_UNIT_TEXT, IFP_COLUMN_CODE, "Its file and line, if the module says."},
};

static const ifp_table_plan plan = {
    "loops",
    "Hot loops",
    "The innermost loops in which most time was spent, and the vector width that each ran at.",
    IFP_VOCABULARY(columns),
};

static void add_loop(const ifp_study *study, ifp_draft *draft, size_t index)
{
    const ifp_site_row *site = &study->profile->sites.rows[index];
    const ifp_function_facts *function = &study->functions[site->function];
    ifp_builder *builder = study->builder;
    ifp_draft_row(draft, 0);
    ifp_put_text(draft, "function", function->label);
    ifp_put_number(draft, "time_s", study->site_s[index]);
    ifp_put_number(draft, "share_pct", ifp_percent(study->site_s[index], study->sampled_s));
    ifp_put_width(draft, site->vector_bits, site->waiting == 1);
    ifp_put_integer(draft, "offered_bits", study->offered_bits);
    if (study->offered_bits > 0)
        ifp_put_text(draft, "offered",
                     ifp_build_text(builder, "%" PRId64 "-bit", study->offered_bits));
    ifp_put_flag(draft, "waiting", site->waiting == 1);
    if (site->address >= 0)
        ifp_put_text(
            draft, "address",
            ifp_build_text(builder, "%s+0x%" PRIx64, function->module, (uint64_t)site->address));
    ifp_put_source(draft, site->file, site->line);
}

void ifp_add_loops(const ifp_study *study, ifp_layout *layout)
{
    size_t count = study->profile->sites.count;
    double *time_s = ifp_build_array(study->builder, count, sizeof *time_s);
    for (size_t i = 0; time_s && i < count; i++)
        time_s[i] = study->profile->sites.rows[i].is_loop == 1 ? study->site_s[i] : 0;
    ifp_selection hottest = ifp_select_greatest(study->builder, time_s, count);
    ifp_draft draft = ifp_draft_begin(study->builder, &plan);
    for (size_t i = 0; i < ifp_min_size(hottest.count, LISTED_LOOPS); i++)
        add_loop(study, &draft, hottest.rows[i]);
    ifp_layout_top(layout, ifp_draft_finish(&draft), SHOWN_LOOPS);
}

/* A scalar loop may be a parser's as well as a dot product's, so it counts only in code that is
 * known to compute. The C library picks its own widths. */
static bool is_narrow(const ifp_study *study, const ifp_site_row *site)
{
    const ifp_function_facts *function = &study->functions[site->function];
    if (site->is_loop != 1 || site->waiting == 1 || site->vector_bits < 0 ||
        site->vector_bits >= WIDE_BITS)
        return false;
    if (study->runs_ggml)
        return function->kernel && strcmp(function->kernel, IFP_KERNEL_GRAPH) != 0 &&
               strcmp(function->kernel, IFP_KERNEL_SAMPLE) != 0;
    return site->vector_bits > 0 &&
           (strcmp(function->category, "binary") == 0 || strcmp(function->category, "math") == 0);
}

static const char *remedy(const ifp_study *study, const ifp_function_facts *function)
{
    if (ifp_study_setting(study, "engine", "isa"))
        return "Leave out --isa, so that the engine picks its widest kernels.";
    if (strcmp(function->category, "math") == 0)
        return ifp_build_text(study->builder, "Use a build of %s that is made for this CPU.",
                              function->module);
    if (study->runs_ggml)
        return "Build llama.cpp on this machine: cmake -B build -DGGML_NATIVE=ON && cmake --build "
               "build -j";
    return ifp_build_text(study->builder, "Rebuild %s on this machine with -O3 -march=native",
                          function->module);
}

ifp_finding ifp_find_narrow_vectors(const ifp_study *study)
{
    const ifp_site_row *sites = study->profile->sites.rows;
    double narrow_s = 0, scalar_s = 0;
    size_t hottest = 0;
    for (size_t i = 0; i < study->profile->sites.count; i++) {
        if (!is_narrow(study, &sites[i]))
            continue;
        if (narrow_s == 0 || study->site_s[i] > study->site_s[hottest])
            hottest = i;
        narrow_s += study->site_s[i];
        scalar_s += sites[i].vector_bits == 0 ? study->site_s[i] : 0;
    }
    /* A slow start must not hide slow kernels. */
    bool loaded = ifp_load_is_known(study) && study->team.useful_s >= narrow_s;
    double share = ifp_percent(narrow_s, loaded ? study->team.useful_s
                                                : study->sampled_s - study->sampled_spin_s);
    if (study->offered_bits < WIDE_BITS || narrow_s < LEAST_NARROW_S || !(share >= NARROW_PCT))
        return (ifp_finding){0};
    const ifp_function_facts *function = &study->functions[sites[hottest].function];
    const char *width = scalar_s == 0          ? "128-bit"
                        : scalar_s == narrow_s ? "scalar"
                                               : "128-bit or scalar";
    return (ifp_finding){
        ifp_build_text(study->builder,
                       "%s of the useful time%s is in %s loops, though this CPU has %" PRId64
                       "-bit vectors. The hottest is in %s.",
                       ifp_say_percent(share).text, loaded ? " after loading" : "", width,
                       study->offered_bits, ifp_brief_name(study->builder, function)),
        remedy(study, function),
    };
}
