/* From a command's operands, which are benchmark logs or saved profiles, to one profile. */
#ifndef INFERPROF_COLL_IMPORT_H
#define INFERPROF_COLL_IMPORT_H

#include <inferprof/launch.h>
#include <inferprof/progress.h>

#define IFP_MAX_COLL_OPERANDS 10000

typedef struct {
    /* Each is FILE, or FILE:KEY=VALUE,... with the keys collective, ranks, nodes and label. The
     * file "-" is standard input. */
    const char *const *operands;
    size_t operand_count;
    /* For runs whose own text does not say, and whose operand does not. NULL or 0 for none. */
    const char *collective;
    int64_t ranks, nodes;
    const char *label;
    const char *model;            /* as for ifp_coll_describe_model(); may be NULL */
    const ifp_progress *progress; /* of its download; may be NULL */
} ifp_coll_inputs;

/**
 * Every operand's runs, in order, in the coll_ tables; there is at least one for each, though it
 * may have no rows. A file without a benchmark is IFP_ERR_FORMAT. A lone saved profile keeps its
 * other tables too. Release *out with ifp_profile_free().
 */
ifp_status ifp_coll_load(const ifp_coll_inputs *inputs, ifp_profile **out, ifp_error *err);

/** An operand's file, without its values. NULL if memory runs out. */
const char *ifp_coll_operand_path(ifp_arena *memory, const char *operand);

/** Refuses an `output`, which may be NULL, that is one of the inputs. */
ifp_status ifp_coll_check_output(const ifp_coll_inputs *inputs, const char *output, ifp_error *err);

/** Loads the inputs, saves them as a profile, and makes the reports. */
ifp_status ifp_coll_import(const ifp_coll_inputs *inputs, const ifp_launch_options *launch,
                           ifp_error *err);

#endif
