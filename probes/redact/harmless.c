#include "harmless.h"

#include <ctype.h>
#include <fnmatch.h>
#include <inferprof/redact.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"
#define LOWER "abcdefghijklmnopqrstuvwxyz"
#define UPPER "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define JOINERS ",:=+*{}()[]!@/"
#define SHORT_DIGITS 5
#define LONG_DIGITS 10
#define MAX_PART_BYTES 260 /* the mask of 1024 CPUs */
#define MAX_NAME_BYTES 48
#define MAX_NAME_PART_BYTES 16 /* between dashes */
#define MAX_SHORT_OPTION_LETTERS 4
#define MAX_MODEL_NAME_BYTES 200

/* Each list has a space before and after every word. Case does not matter in this one. */
static const char vocabulary[] =
    /* switches and formats */
    " on off true false yes no auto none all default enabled disabled max min inf infinite"
    " text summary html json jsonl csv md sql markdown xml perfetto folded wall"
    /* subcommands, and the shell's own words */
    " run bench batched-bench perplexity record tune scale machine coll serve server cli client"
    " completion complete fit-params quantize"
    " if then else elif fi for in do done while until case esac export unset set exec cd exit"
    " wait trap source read ulimit . .. -"
    /* tensor and element types */
    " f32 f16 bf16 fp32 fp16 fp8 float half double float16 float32 float64 bfloat16 int8 uint8"
    " int32 uint32 int64 uint64 f8e4m3 f8e5m2 q8_0 q8_1 q8_k q8_kv q6_0 q6_k q5_0 q5_1 q5_k"
    " q5_k_m q5_k_s q4_0 q4_1 q4_k q4_k_m q4_k_s q3_k q2_k iq4_nl iq4_xs mxfp4"
    " q3_k_m mxfp4_moe"
    /* devices and llama.cpp's modes */
    " cpu gpu cuda cuda0 cuda1 cuda2 cuda3 rocm vulkan amx avx-vnni avx2 avx512"
    " avx512-bf16 i8mm neon ref layer row tensor"
    " distribute isolate numactl linear yarn mean cls last rank"
    /* placement: OpenMP, numactl, likwid, Slurm and MPI */
    " threads cores sockets numa_domains ll_caches close spread master primary active passive"
    " infinity monotonic nonmonotonic allcores allsocks domain auto1 physical logical intel_core"
    " static dynamic guided verbose quiet noverbose granularity fine compact scatter balanced"
    " explicit proclist respect norespect throughput turnaround thread core socket package numa"
    " node slot board hwthread l1cache l2cache l3cache ldoms ppr pe span oversubscribe"
    " overload-allowed if-supported block cyclic plane local interleave mask_cpu map_cpu mask_mem"
    " map_mem multithread nomultithread compute_bound memory_bound pmix pmi2 omp bunch cache"
    " l n s s0 s1 m m0 m1 c c0 c1 e x baseline baseline-again replicas cpus"
    /* collectives */
    " all_reduce all_gather reduce_scatter broadcast reduce alltoall gather sendrecv barrier"
    " sum prod avg mpi nccl rccl ring tree chain ";

static const char known_options[] =
    " -- -t --threads -tb --threads-batch -m --model -n -p -c -b -ub -ngl -ctk -ctv -C --cpu-mask"
    " --cpu-range --cpu-strict -no-cnv -no-kvu -bind-to -map-by -rank-by -report-bindings"
    " -oversubscribe -hostfile -hosts -genvall -machinefile -cpu-set -ncmoe -ncmoed -cmoed -ctxcp ";

/* A name that ends in _ allows all that begin with it. Launchers keep keys among their variables,
 * so theirs are named one by one. */
static const char *const known_variables[] = {
    "OMP_",
    "GOMP_",
    "KMP_",
    "MKL_NUM_THREADS",
    "MKL_DYNAMIC",
    "OPENBLAS_NUM_THREADS",
    "BLIS_NUM_THREADS",
    "LLAMA_ARG_THREADS",
    "CUDA_VISIBLE_DEVICES",
    "ROCR_VISIBLE_DEVICES",
    "HIP_VISIBLE_DEVICES",
    "SLURM_JOB_ID",
    "SLURM_STEP_ID",
    "SLURM_JOB_NUM_NODES",
    "SLURM_NTASKS",
    "SLURM_NTASKS_PER_NODE",
    "SLURM_PROCID",
    "SLURM_LOCALID",
    "SLURM_NODEID",
    "SLURM_CPUS_PER_TASK",
    "SLURM_CPUS_ON_NODE",
    "SLURM_JOB_CPUS_PER_NODE",
    "SLURM_THREADS_PER_CORE",
    "SLURM_CPU_BIND",
    "SLURM_MEM_BIND",
    "SLURM_DISTRIBUTION",
    "SLURM_HINT",
    "OMPI_COMM_WORLD_RANK",
    "OMPI_COMM_WORLD_SIZE",
    "OMPI_COMM_WORLD_LOCAL_RANK",
    "OMPI_COMM_WORLD_LOCAL_SIZE",
    "OMPI_MCA_hwloc_base_binding_policy",
    "OMPI_MCA_rmaps_base_mapping_policy",
    "PMI_RANK",
    "PMI_SIZE",
    "PMIX_RANK",
    "MPI_LOCALRANKID",
    "MPI_LOCALNRANKS",
    "I_MPI_PIN",
    "I_MPI_PIN_",
};

/* Endings only, so that --max-tokens and --api-key-file are none. -hft is llama.cpp's. */
static const char *const secret_endings[] = {
    "token",      "key",      "keys",          "secret",     "password",    "passwd",
    "passphrase", "passcode", "-pass",         "_pass",      "pwd",         "-pw",
    "_pw",        "--pin",    "otp",           "credential", "credentials", "auth",
    "cookie",     "session",  "authorization", "-hft",
};

bool ifp_names_secret(const char *name, size_t length)
{
    for (size_t i = 0; i < IFP_COUNT(secret_endings); i++) {
        size_t ending = strlen(secret_endings[i]);
        if (length >= ending && strncasecmp(name + length - ending, secret_endings[i], ending) == 0)
            return true;
    }
    return false;
}

static bool is_listed(const char *list, const char *text, size_t length, bool any_case)
{
    char word[MAX_NAME_BYTES + 3];
    if (length == 0 || length > MAX_NAME_BYTES || memchr(text, ' ', length))
        return false;
    snprintf(word, sizeof word, " %.*s ", (int)length, text);
    return any_case ? strcasestr(list, word) : strstr(list, word);
}

static bool is_small(const char *digits, size_t count, ifp_numbers numbers)
{
    unsigned long long value = strtoull(digits, NULL, 10);
    bool is_round = digits[0] != '0' && (value % 1000 == 0 || value % 1024 == 0);
    return count > 0 &&
           count <= (is_round || numbers != IFP_NUMBERS_SHORT ? LONG_DIGITS : SHORT_DIGITS);
}

/* Such as -1, 0.95, 1e-5, 16G, 200ms or 0-63. */
static bool is_number(const char *text, ifp_numbers numbers)
{
    text += *text == '-' || *text == 'x'; /* Slurm counts nodes as in 72(x2) */
    size_t whole = strspn(text, DIGITS);
    const char *rest = text + whole;
    if (!(whole == 0 && *rest == '.') && !is_small(text, whole, numbers))
        return false;
    if (*rest == '-') {
        size_t last = strspn(++rest, DIGITS);
        return !rest[last] && is_small(rest, last, IFP_NUMBERS_SHORT) && last >= whole &&
               strtoul(text, NULL, 10) <= strtoul(rest, NULL, 10);
    }
    if (*rest == '.') {
        size_t fraction = strspn(++rest, DIGITS);
        if (fraction == 0 || whole + fraction > SHORT_DIGITS + 1)
            return false;
        rest += fraction;
    }
    return fnmatch("?(e?(-)[0-9]?([0-9])|[KMGT]?(i)?(B)|[Bkmgshct%]|ms|us)", rest, FNM_EXTMATCH) ==
           0;
}

static bool is_mask(const char *text)
{
    text += strncasecmp(text, "0x", 2) == 0 ? 2 : 0;
    return *text && !text[strspn(text, DIGITS "abcdefABCDEF")];
}

static bool is_made_of_harmless_parts(const char *text, const char *joiners, ifp_numbers numbers)
{
    for (size_t length; *text; text += length + (text[length] != '\0')) {
        char part[MAX_PART_BYTES];
        length = strcspn(text, joiners);
        if (length >= sizeof part)
            return false;
        snprintf(part, sizeof part, "%.*s", (int)length, text);
        if (length > 0 && !is_number(part, numbers) && !is_listed(vocabulary, part, length, true) &&
            !(numbers == IFP_NUMBERS_MASKS && is_mask(part)) &&
            strcmp(part, "<OMP_NUM_THREADS>") != 0)
            return false;
    }
    return true;
}

bool ifp_is_harmless_value(const char *text, ifp_numbers numbers)
{
    return is_made_of_harmless_parts(text, JOINERS, numbers);
}

bool ifp_is_harmless_setting(const char *text)
{
    return is_made_of_harmless_parts(text, JOINERS " ",
                                     strstr(text, "mask_") ? IFP_NUMBERS_MASKS : IFP_NUMBERS_LONG);
}

/* Words of `letters` with `joiners` between. A word may have a few digits, as in l3 or q8. */
static bool is_made_of_words(const char *text, size_t length, const char *letters,
                             const char *joiners)
{
    size_t part = 0, digits = 0;
    for (size_t i = 0; i < length; i++) {
        bool joins = strchr(joiners, text[i]), is_digit = strchr(DIGITS, text[i]);
        part = joins ? 0 : part + 1;
        digits += is_digit;
        if (part > MAX_NAME_PART_BYTES || (!joins && !is_digit && !strchr(letters, text[i])))
            return false;
    }
    return length > 0 && length <= MAX_NAME_BYTES && digits <= 2 && strchr(letters, text[0]);
}

bool ifp_is_known_option(const char *text)
{
    return is_listed(known_options, text, strlen(text), false);
}

bool ifp_is_option_name(const char *text, size_t length)
{
    if (length < 2 || text[0] != '-')
        return false;
    if (is_listed(known_options, text, length, false))
        return true;
    if (text[1] == '-')
        return is_made_of_words(text + 2, length - 2, LOWER, "-_.");
    /* A longer one may be a letter with its value, as in -pPASSWORD. */
    return length - 1 <= MAX_SHORT_OPTION_LETTERS && strspn(text + 1, LOWER UPPER) >= length - 1;
}

bool ifp_is_known_variable(const char *name, size_t length)
{
    for (size_t i = 0; i < IFP_COUNT(known_variables); i++) {
        size_t known = strlen(known_variables[i]);
        bool is_prefix = known_variables[i][known - 1] == '_';
        if ((is_prefix ? length > known : length == known) &&
            memcmp(name, known_variables[i], known) == 0)
            return !is_prefix ||
                   (is_made_of_words(name, length, UPPER, "_") && !ifp_names_secret(name, length));
    }
    return false;
}

bool ifp_is_variable_name(const char *text, size_t length)
{
    return ifp_is_known_variable(text, length) ||
           (is_made_of_words(text, length, UPPER, "_") &&
            (length <= MAX_SHORT_OPTION_LETTERS || memchr(text, '_', length) ||
             ifp_names_secret(text, length)));
}

bool ifp_is_model_name(const char *text)
{
    size_t length = strspn(text, LOWER UPPER DIGITS "._-/:,");
    return !text[length] && length <= MAX_MODEL_NAME_BYTES && isalnum(text[0]) &&
           !strstr(text, "//");
}
