#include <inferprof/launch_line.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* llama.cpp reads 128 hexadecimal digits of a mask. */
#define LLAMA_MAX_CPUS 512
/* likwid-pin has a small fixed array for a command's words. */
#define LIKWID_MAX_WORDS 32
/* The most words that a line has before the user's. */
#define PREFIX_WORDS 48

/* Variables that would outrank or undo ours. The rare ones are named only where they are set. */
static const struct {
    const char *name;
    bool rare;
} rivals[] = {
    {"GOMP_CPU_AFFINITY", false}, {"KMP_AFFINITY", false}, {"GOMP_SPINCOUNT", true},
    {"KMP_BLOCKTIME", true},      {"KMP_LIBRARY", true},   {"KMP_HW_SUBSET", true},
    {"OMP_DYNAMIC", true},
};

static const char *const wait_settings[] = {
    [IFP_WAIT_ACTIVE] = "OMP_WAIT_POLICY=active",
    [IFP_WAIT_PASSIVE] = "OMP_WAIT_POLICY=passive",
};

typedef struct {
    const ifp_placement *placement;
    ifp_cpuset cpus;      /* the placement's, or ours if it is unpinned */
    const char *cpu_list; /* in the order of the threads */
    const char **command; /* with its marks replaced */
    size_t command_words;
    const char **words; /* of the line being made */
    size_t count;
    ifp_arena *memory;
    bool failed;
} maker;

/* Moves the text to the arena. */
static const char *keep(maker *make, ifp_text *text)
{
    const char *copy = ifp_arena_strdup(make->memory, ifp_text_string(text));
    make->failed |= text->failed || !copy;
    ifp_text_release(text);
    return copy ? copy : "";
}

static void put(maker *make, const char *word)
{
    make->words[make->count++] = word;
    make->words[make->count] = NULL;
}

static void put_format(maker *make, const char *format, ...) IFP_PRINTF(2, 3);
static void put_format(maker *make, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *word = ifp_arena_vprintf(make->memory, format, arguments);
    va_end(arguments);
    make->failed |= !word;
    put(make, word ? word : "");
}

static const char *quote(maker *make, const char *const *words)
{
    ifp_text line = {0};
    ifp_text_shell_line(&line, words);
    return keep(make, &line);
}

static const char *take_line(maker *make)
{
    const char *line = make->count > 0 ? quote(make, make->words) : "";
    make->count = 0;
    return line;
}

static const char *list_cpus(maker *make, const char *before, const char *after)
{
    ifp_text list = {0};
    for (unsigned i = 0; i < make->placement->threads; i++)
        ifp_text_printf(&list, "%s%s%u%s", i ? "," : "", before, make->placement->cpus[i], after);
    return keep(make, &list);
}

static const char *cpu_ranges(maker *make)
{
    ifp_text list = {0};
    ifp_cpuset_format(&make->cpus, &list);
    return keep(make, &list);
}

static const char *cpu_mask(maker *make)
{
    ifp_text mask = {0};
    for (size_t word = IFP_COUNT(make->cpus.words); word-- > 0;) {
        unsigned long long bits = make->cpus.words[word];
        if (mask.length > 0)
            ifp_text_printf(&mask, "%016llx", bits);
        else if (bits)
            ifp_text_printf(&mask, "0x%llx", bits);
    }
    return keep(make, &mask);
}

static const char *replace_marks(maker *make, const char *word)
{
    char threads[16], replicas[16];
    snprintf(threads, sizeof threads, "%u", ifp_placement_team(make->placement));
    snprintf(replicas, sizeof replicas, "%u", ifp_placement_replicas(make->placement));
    const char *const marks[][2] = {{"{threads}", threads},
                                    {"<OMP_NUM_THREADS>", threads},
                                    {"{cpus}", make->cpu_list},
                                    {"{replicas}", replicas}};
    ifp_text text = {0};
    while (*word) {
        size_t i = 0;
        while (i < IFP_COUNT(marks) && strncmp(word, marks[i][0], strlen(marks[i][0])) != 0)
            i++;
        if (i < IFP_COUNT(marks)) {
            ifp_text_puts(&text, marks[i][1]);
            word += strlen(marks[i][0]);
        } else {
            ifp_text_putc(&text, *word++);
        }
    }
    return keep(make, &text);
}

static ifp_status begin(maker *make, const char *const *command, ifp_error *err)
{
    const ifp_placement *placement = make->placement;
    if (!command[0])
        return ifp_fail(err, IFP_ERR_USAGE, "there is no command to place");
    if (!placement->cpus)
        IFP_TRY(ifp_cpuset_of_thread(0, &make->cpus, err));
    for (unsigned i = 0; placement->cpus && i < placement->threads; i++)
        ifp_cpuset_add(&make->cpus, placement->cpus[i]);
    make->cpu_list = placement->cpus ? list_cpus(make, "", "") : cpu_ranges(make);

    size_t count = 0;
    while (command[count])
        count++;
    make->command = ifp_arena_alloc(make->memory, count + 1, sizeof *make->command);
    make->words = ifp_arena_alloc(make->memory, PREFIX_WORDS + count + 1, sizeof *make->words);
    if (!make->command || !make->words)
        return ifp_fail_memory(err);
    for (size_t i = 0; i < count; i++)
        make->command[i] = replace_marks(make, command[i]);
    make->command_words = count;
    return IFP_OK;
}

static void put_unset(maker *make, const char *name)
{
    put(make, "-u");
    put(make, name);
}

/* `by_openmp` is false where another tool pins each thread. */
static void put_environment(maker *make, bool by_openmp)
{
    const ifp_placement *placement = make->placement;
    put(make, "env");
    for (size_t i = 0; placement->cpus && i < IFP_COUNT(rivals); i++)
        if (!rivals[i].rare || getenv(rivals[i].name))
            put_unset(make, rivals[i].name);
    if (!by_openmp) {
        put_unset(make, "OMP_PLACES");
        put_unset(make, "OMP_PROC_BIND");
    }
    if (placement->wait != IFP_WAIT_DEFAULT)
        put(make, wait_settings[placement->wait]);
    else if (placement->cpus)
        put_unset(make, "OMP_WAIT_POLICY");
    put_format(make, "OMP_NUM_THREADS=%u", ifp_placement_team(placement));
    if (placement->cpus && by_openmp) {
        put_format(make, "OMP_PLACES=%s", list_cpus(make, "{", "}"));
        put(make, "OMP_PROC_BIND=close");
    }
}

/* The mask also confines threads that are not OpenMP's. Returns the program used, or NULL. */
static const char *put_binder(maker *make, bool with_mask)
{
    const ifp_placement *placement = make->placement;
    with_mask = with_mask && placement->cpus;
    if (placement->memory != IFP_MEMORY_DEFAULT) {
        put(make, "numactl");
        put_format(make, "--%s=%s", placement->memory == IFP_MEMORY_BIND ? "membind" : "interleave",
                   placement->numa_nodes);
        if (with_mask)
            put_format(make, "--physcpubind=%s", cpu_ranges(make));
        put(make, "--");
        return "numactl";
    }
    if (!with_mask)
        return NULL;
    put(make, "taskset");
    put(make, "-c");
    put(make, cpu_ranges(make));
    return "taskset";
}

static void put_command(maker *make)
{
    for (size_t i = 0; i < make->command_words; i++)
        put(make, make->command[i]);
}

/* Returns the program that it needs beside env, or NULL. */
static const char *put_placed(maker *make, bool with_mask)
{
    /* One list of places would put every replica on the first of them. */
    put_environment(make, make->placement->replicas < 2);
    const char *binder = put_binder(make, with_mask);
    if (!binder && strchr(make->command[0], '=')) {
        /* env would take the program for a variable. This runs it and changes nothing. */
        binder = "nice";
        put(make, binder);
        put(make, "-n0");
        put(make, "--");
    }
    put_command(make);
    return binder;
}

static bool is_on_path(const char *program)
{
    const char *folders = getenv("PATH");
    ifp_text path = {0};
    bool found = false;
    for (const char *rest = folders ? folders : "/bin:/usr/bin"; rest && !found;) {
        size_t length = strcspn(rest, ":");
        ifp_text_clear(&path);
        ifp_text_printf(&path, "%.*s%s/%s", (int)length, rest, length ? "" : ".", program);
        struct stat file;
        found = stat(ifp_text_string(&path), &file) == 0 && S_ISREG(file.st_mode) &&
                access(ifp_text_string(&path), X_OK) == 0;
        rest = rest[length] ? rest + length + 1 : NULL;
    }
    ifp_text_release(&path);
    return found;
}

ifp_status ifp_placed_command(const ifp_placement *placement, const char *const *command,
                              ifp_arena *memory, const char *const **out, ifp_error *err)
{
    maker make = {.placement = placement, .memory = memory};
    IFP_TRY(begin(&make, command, err));
    const char *binder = put_placed(&make, true);
    if (make.failed)
        return ifp_fail_memory(err);
    if (binder && !is_on_path(binder))
        return ifp_fail(err, IFP_ERR_UNSUPPORTED, "this placement needs %s, which is not on PATH",
                        binder);
    *out = make.words;
    return IFP_OK;
}

ifp_status ifp_cause_of_no_start(int exit_code)
{
    if (exit_code == ifp_exit_code(IFP_ERR_NO_PROGRAM))
        return IFP_ERR_NO_PROGRAM;
    return exit_code == ifp_exit_code(IFP_ERR_CANNOT_RUN) ? IFP_ERR_CANNOT_RUN : IFP_OK;
}

/* What llama.cpp has no option for follows as a comment. Its OpenMP builds ignore --poll. */
static const char *llama_options(maker *make)
{
    const ifp_placement *placement = make->placement;
    if (placement->replicas > 1)
        return "# none: llama.cpp has no replicas";
    bool fits = ifp_cpuset_next(&make->cpus, LLAMA_MAX_CPUS - 1) < 0;
    ifp_text line = {0};
    ifp_text_printf(&line, "-t %u", placement->threads);
    if (placement->cpus && fits)
        ifp_text_printf(&line, " -C %s --cpu-strict 1", cpu_mask(make));
    if (placement->wait != IFP_WAIT_DEFAULT) {
        ifp_text_printf(&line, " --poll %d", placement->wait == IFP_WAIT_ACTIVE ? 100 : 0);
        put(make, wait_settings[placement->wait]);
    }
    put_binder(make, !fits);
    if (make->count > 0)
        ifp_text_printf(&line, " # and before the program: %s", take_line(make));
    return keep(make, &line);
}

/* likwid-pin joins a command's words with spaces and splits them again. */
static bool survives_likwid(const maker *make)
{
    for (size_t i = 0; i < make->command_words; i++)
        if (!make->command[i][0] || strpbrk(make->command[i], " \t\n"))
            return false;
    return make->command_words <= LIKWID_MAX_WORDS && make->command[0][0] != '-';
}

static const char *likwid_line(maker *make)
{
    if (!make->placement->cpus)
        return "# none: likwid-pin always pins, and this launch is unpinned";
    if (make->placement->replicas > 1)
        return "# none: replicas pin their own threads";
    bool plain = survives_likwid(make);
    put_environment(make, false);
    if (!plain)
        put_format(make, "PINNED_COMMAND=exec %s", quote(make, make->command));
    put_binder(make, false);
    put(make, "likwid-pin");
    put(make, "-c");
    put(make, make->cpu_list);
    if (plain) {
        put_command(make);
    } else {
        put(make, "sh");
        put(make, "-c");
        put(make, "eval${IFS}\"$PINNED_COMMAND\"");
    }
    return take_line(make);
}

static const char *srun_line(maker *make)
{
    bool has_colon = false; /* alone, it starts another component of the job */
    for (size_t i = 0; i < make->command_words; i++)
        has_colon |= strcmp(make->command[i], ":") == 0;
    put_placed(make, false);
    const char *placed = take_line(make);
    ifp_text line = {0};
    ifp_text_printf(&line, "srun --nodes=1 --ntasks=1 --cpus-per-task=%u ",
                    make->placement->threads);
    /* Without --whole the step gets only that many CPUs, of Slurm's choosing. */
    if (make->placement->cpus)
        ifp_text_printf(&line, "--whole --cpu-bind=mask_cpu:%s ", cpu_mask(make));
    if (has_colon)
        ifp_text_shell_line(&line, (const char *const[]){"sh", "-c", placed, NULL});
    else
        ifp_text_puts(&line, placed);
    return keep(make, &line);
}

ifp_status ifp_make_launch_lines(const ifp_placement *placement, const char *const *command,
                                 ifp_arena *memory, ifp_launch_lines *out, ifp_error *err)
{
    maker make = {.placement = placement, .memory = memory};
    IFP_TRY(begin(&make, command, err));
    put_placed(&make, true);
    ifp_launch_lines lines = {.shell = take_line(&make)};
    lines.llama = llama_options(&make);
    lines.likwid_pin = likwid_line(&make);
    lines.srun = srun_line(&make);
    if (make.failed)
        return ifp_fail_memory(err);
    *out = lines;
    return IFP_OK;
}
