/* Hot loops that use less of the vector width than the CPU offers. */
#include "findings/rules.h"

#include "ggml.h"
#include "stacks.h"
#include "wording.h"
#include <inttypes.h>
#include <string.h>

/* 256 bits on a CPU that offers 512 is no fault: compilers choose it, and it is often as fast. */
#define WIDE_BITS 256
#define NARROW_PCT 30.0
#define LEAST_NARROW_S 0.05
#define WIDE_SPEED_UP 2.0 /* from 128 to 256 bits: an assumed figure, not measured */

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

/* Threads work side by side, so the wall time in narrow loops is the most that one spent there. */
static double narrow_wall_time(const ifp_study *study)
{
    const ifp_profile *profile = study->profile;
    double *thread_s = ifp_build_array(study->builder, profile->threads.count, sizeof *thread_s);
    double most_s = 0;
    for (size_t i = 0; thread_s && i < profile->samples.count; i++) {
        const ifp_sample_row *row = &profile->samples.rows[i];
        if (!is_narrow(study, &profile->sites.rows[row->site]))
            continue;
        thread_s[row->thread] += ifp_sample_time(row);
        most_s = fmax(most_s, thread_s[row->thread]);
    }
    return most_s;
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
        .message = ifp_build_text(
            study->builder,
            "%s of the useful time%s is in %s loops, though this CPU has %" PRId64
            "-bit vectors. The hottest is in %s. The cost assumes that wider loops are %.0f times "
            "as fast.",
            ifp_say_percent(share).text, loaded ? " after loading" : "", width, study->offered_bits,
            ifp_brief_name(study->builder, function), WIDE_SPEED_UP),
        .fix = remedy(study, function),
        .cost_s = narrow_wall_time(study) * (1 - 1 / WIDE_SPEED_UP),
    };
}
