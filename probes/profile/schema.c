#include "schema.h"

#include <string.h>

#define FEW_ROWS 2000000
#define MANY_ROWS 16000000
#define MAX_RATE 1000000000000000000
#define MAX_INDEX 65535 /* of what a reader may use to index an array */

/* The words of the choices. */
static const char *const run_kinds[] = {[IFP_RUN_PROGRAM] = "program",
                                        [IFP_RUN_MACHINE] = "machine",
                                        [IFP_RUN_TUNING] = "tuning",
                                        [IFP_RUN_SCALING] = "scaling",
                                        [IFP_RUN_COLLECTIVES] = "collectives",
                                        [IFP_RUN_COMPARISON] = "comparison",
                                        NULL};
static const char *const probe_levels[] = {[IFP_PROBES_SAMPLES] = "samples",
                                           [IFP_PROBES_GRAPHS] = "graphs",
                                           [IFP_PROBES_OPERATORS] = "operators",
                                           [IFP_PROBES_KERNELS] = "kernels",
                                           NULL};
static const char *const offloads[] = {[IFP_OFFLOAD_NONE] = "none",
                                       [IFP_OFFLOAD_ALLOWED] = "allowed",
                                       [IFP_OFFLOAD_REMOTE] = "remote",
                                       NULL};
// clang-format off
static const char *const tools[] = {NULL, "other", "shell", "ollama", "inferprof", "inferprof-run",
    "llama", "llama-bench", "llama-completion", "llama-cli", "llama-server", NULL};
static const char *const word_roles[] = {NULL, "env", "variable", "unset", "wrapper", "program",
    "other", "threads", "batch-threads", "cpu-mask", "cpu-range", "cpu-strict", "batch-pinning",
    "model", "output", "isa", "ignore-eos", "batch-size", "slots", "micro-batch",
    "numa", NULL};
static const char *const routines[] = {NULL, "other", "inline-helper", "software-half", "half-dot",
    "half-gemv", "half-gemm", "serial-gemv", "gemv", "gemm", "torch-operator", NULL};
// clang-format on
static const char *const roles[] = {
    [IFP_PHASE_OTHER] = "other",     [IFP_PHASE_LOAD] = "load",
    [IFP_PHASE_WARM_UP] = "warm-up", [IFP_PHASE_FILL] = "fill",
    [IFP_PHASE_PREFILL] = "prefill", [IFP_PHASE_DECODE] = "decode",
    [IFP_PHASE_MIXED] = "mixed",     [IFP_PHASE_PERPLEXITY] = "perplexity",
    [IFP_PHASE_IDLE] = "idle",       NULL};
static const char *const families[] = {[IFP_FAMILY_OTHER] = "other",
                                       [IFP_FAMILY_PRODUCT] = "product",
                                       [IFP_FAMILY_ATTENTION] = "attention",
                                       [IFP_FAMILY_SAMPLE] = "sample",
                                       [IFP_FAMILY_SCORE] = "score",
                                       [IFP_FAMILY_PRINT] = "print",
                                       [IFP_FAMILY_GRAPH] = "graph",
                                       [IFP_FAMILY_BARRIER] = "barrier",
                                       NULL};
static const char *const arithmetics[] = {
    [IFP_ARITHMETIC_INT8] = "int8", [IFP_ARITHMETIC_FLOAT] = "float", NULL};
static const char *const causes[] = {NULL,          "preempted",  "throttled",
                                     "page-faults", "hypervisor", NULL};
static const char *const devices[] = {[IFP_DEVICE_CPU] = "cpu", [IFP_DEVICE_GPU] = "gpu", NULL};

#define IFP_BEGIN(holder, table, ...) static const schema_column table##_columns[] = {
#define IFP_MEMBER_COLUMN(row, member, column, column_type, ...)                                   \
    {.name = (column), .offset = offsetof(row, member), .type = (column_type), .help = __VA_ARGS__},
// clang-format off
#define IFP_TABLE_END };
// clang-format on
#include <inferprof/tables.h>

const schema_table ifp_schema[IFP_ROW_KIND_COUNT] = {
#define IFP_BEGIN(holder, table, kind, row, ...)                                                   \
    [kind] = {.name = #table,                                                                      \
              .offset = offsetof(ifp_profile, table),                                              \
              .row_bytes = sizeof(row),                                                            \
              .columns = table##_columns,                                                          \
              .column_count = IFP_COUNT(table##_columns),                                          \
              .help = __VA_ARGS__},
#include <inferprof/tables.h>
};

bool ifp_schema_allows_integer(const schema_column *column, int64_t value)
{
    int64_t minimum = column->type == COLUMN_LAYER || column->type == COLUMN_LINK ? IFP_UNKNOWN : 0;
    return value >= minimum && (column->maximum == 0 || value <= column->maximum);
}

int64_t ifp_schema_choice(const char *const *words, const char *word)
{
    for (int64_t value = 1; word && words[value]; value++)
        if (strcmp(words[value], word) == 0)
            return value;
    return 0;
}

const char *ifp_schema_word(const char *const *words, int64_t value)
{
    for (int64_t i = 1; words[i]; i++)
        if (i == value)
            return words[i];
    return NULL;
}

ifp_phase_role ifp_role_named(const char *name)
{
    int64_t role = ifp_schema_choice(roles, name);
    return role ? (ifp_phase_role)role : IFP_PHASE_OTHER;
}

bool ifp_schema_allows_real(const schema_column *column, double value)
{
    double maximum = column->maximum ? (double)column->maximum : IFP_PROFILE_MAX_SECONDS;
    if (column->is_positive && value == 0)
        return false;
    return value >= (column->is_signed ? -maximum : 0) && value <= maximum;
}

void ifp_schema_key_list(const schema_table *table, const char *suffix, ifp_text *sql)
{
    const char *separator = "";
    for (size_t i = 0; i < table->column_count; i++) {
        if (table->columns[i].key) {
            ifp_text_printf(sql, "%s%s%s", separator, table->columns[i].name, suffix);
            separator = ", ";
        }
    }
}
