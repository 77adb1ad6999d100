/* Splits a command line, and says what its program is and what each of its words means. */
#include <inferprof/profile_meaning.h>

#include <inferprof/shell.h>

#define MAX_WORDS 1024       /* the last has all the rest of the line */
#define SYSTEM_NAME_BYTES 15 /* Linux cuts a process's name there */
/* Any other program may do something that a change to its line would break. */
#define WRAPPERS "@(env|taskset|numactl|nice|timeout|time|stdbuf)"

typedef struct {
    const char *words[MAX_WORDS + 2], *starts[MAX_WORDS], *ends[MAX_WORDS];
    size_t at;
    ifp_word_row next; /* the key of the next row */
    ifp_word_list *out;
    ifp_arena scratch;
} line_reader;

/* Undoes ifp_text_shell_line(). A line that needs more of a shell has no words. */
static void split(line_reader *line, const char *at)
{
    for (size_t i = 0; at && *(at += strspn(at, " ")); i++) {
        ifp_text word = {0};
        line->starts[i] = at;
        at = ifp_shell_read_word(at, i + 1 < MAX_WORDS ? " $`|&;<>(){}*?[#\t\n" : "", &word);
        line->ends[i] = at;
        line->words[i] = ifp_arena_keep(&line->scratch, &word);
        if (*at && *at != ' ')
            at = line->words[0] = NULL;
    }
}

static bool sets_policy(const char *const *words, size_t count)
{
    bool sets = false;
    for (size_t i = 1; i < count; i++) {
        if (ifp_word_matches("-@(b|-balancing)", words[i]))
            return false;
        sets |= ifp_word_matches(
            "-@([ilmpPw]|-@(interleave|localalloc|membind|preferred|weighted))*", words[i]);
    }
    return sets;
}

/* Makes one row of the next `count` words. */
static void take(line_reader *line, size_t count, ifp_word_row row)
{
    ifp_word_list *out = line->out;
    const char *start = line->starts[line->at], *end = line->ends[(line->at += count) - 1];
    const char *text = ifp_arena_format(out->memory, "%.*s", (int)(end - start), start);
    row.process = line->next.process;
    row.is_own = line->next.is_own;
    row.position = line->next.position++;
    row.spelling = text;
    row.name = ifp_arena_format(out->memory, "%s", row.name ? row.name : "");
    row.value = ifp_arena_format(out->memory, "%s", row.value ? row.value : "");
    row.sets_mask =
        strstr(text, "taskset") || strstr(text, "numactl") || strstr(text, "likwid-pin");
    row.sets_policy = row.role == IFP_WORD_WRAPPER && strcmp(row.name, "numactl") == 0 &&
                      sets_policy(line->words + line->at - count, count);
    if (out->count == out->capacity) {
        ifp_word_row *more = ifp_arena_alloc(out->memory, 2 * out->count + 8, sizeof row);
        if (!more)
            return;
        out->rows = out->count ? memcpy(more, out->rows, out->count * sizeof row) : more;
        out->capacity = 2 * out->count + 8;
    }
    out->rows[out->count++] = row;
}

/* Of NAME=VALUE, or of a word that is only a name. */
static ifp_word_row named(line_reader *line, const char *word, ifp_word_role role)
{
    size_t length = strcspn(word, "=");
    return (ifp_word_row){.role = role,
                          .name = ifp_arena_format(&line->scratch, "%.*s", (int)length, word),
                          .value = word[length] ? word + length + 1 : "",
                          .is_joined = word[length] == '='};
}

static void read_wrappers(line_reader *line)
{
    bool in_env = false;
    for (const char *const *word; *(word = line->words + line->at);) {
        if (in_env && strcmp(*word, "-u") == 0 && word[1]) {
            take(line, 2, named(line, word[1], IFP_WORD_UNSET));
        } else if (in_env && (**word == '-' || strchr(*word, '='))) {
            take(line, 1, named(line, *word, IFP_WORD_VARIABLE));
        } else if (ifp_word_matches(WRAPPERS, basename(*word))) {
            in_env = strcmp(basename(*word), "env") == 0;
            size_t count = 1;
            while (!in_env && word[count] &&
                   (strchr("-0123456789", word[count][0]) || strcmp(word[count], "all") == 0))
                count++;
            take(line, count,
                 named(line, basename(*word), in_env ? IFP_WORD_ENV : IFP_WORD_WRAPPER));
        } else {
            return;
        }
    }
}

/* `rest` is the words after the program. Our engine's first names its models. */
static ifp_tool tool_of(const char *name, const char *const *rest)
{
    if (ifp_word_matches("inferprof?(-engine*)", name)) {
        const char *command = rest[*rest && strchr(name, '-')];
        return command && strcmp(command, "run") == 0 ? IFP_TOOL_INFERPROF_RUN : IFP_TOOL_INFERPROF;
    }
    if (ifp_word_matches("@(sh|bash|dash|zsh|timeout|time)", name))
        return IFP_TOOL_SHELL;
    return strcmp(name, "ollama") == 0 ? IFP_TOOL_OLLAMA : ifp_llama_tool(name, *rest);
}

/* Our engine spells its options as llama.cpp does. Of other programs, we guess at the threads. */
static ifp_word_role role_of(ifp_tool tool, const char *name)
{
    if (tool < IFP_TOOL_INFERPROF)
        return ifp_word_matches("-@(t|*thread*)", name) ? IFP_WORD_THREADS : IFP_WORD_OTHER;
    if (tool < IFP_TOOL_LLAMA && ifp_word_matches("--@(profile|html|isa)", name))
        return strcmp(name, "--isa") == 0 ? IFP_WORD_ISA : IFP_WORD_OUTPUT;
    return ifp_llama_option(name);
}

/* The option that starts at `word`, and how many words it has: 0 if it is not one that we know. */
static size_t read_option(line_reader *line, ifp_tool tool, const char *const *word,
                          ifp_word_row *out)
{
    if (**word != '-')
        return 0;
    *out = named(line, *word, IFP_WORD_OTHER);
    if ((out->role = role_of(tool, out->name)) == IFP_WORD_OTHER)
        return 0;
    if (out->is_joined || out->role == IFP_WORD_IGNORE_EOS)
        return 1;
    out->value = word[1]; /* a guessed option may take none */
    return word[1] && (tool >= IFP_TOOL_INFERPROF || word[1][0] != '-') ? 2 : 0;
}

static void read_options(line_reader *line, ifp_tool tool)
{
    for (const char *const *word; *(word = line->words + line->at);) {
        ifp_word_row option;
        size_t others = 0, count = 0;
        while (word[others] && !(count = read_option(line, tool, word + others, &option)))
            others++;
        if (others > 0)
            take(line, others, (ifp_word_row){.role = IFP_WORD_OTHER});
        if (count == 0)
            return;
        option.cpus = ifp_llama_cpus(option.name, option.value, line->out->memory);
        take(line, count, option);
    }
}

/* `process` is NULL for the run's line. */
static ifp_llama_options read_line(const char *text, ifp_process_row *process, ifp_word_list *out)
{
    line_reader line = {.next = {.process = process ? process->id : 0, .is_own = process != NULL},
                        .out = out};
    split(&line, text);
    read_wrappers(&line);
    const char *const *word = line.words + line.at;
    const char *name = *word ? basename(*word) : "";
    ifp_tool tool =
        tool_of(process && process->program ? process->program : name, word + (*word != NULL));
    if (process)
        process->tool = tool;
    const char *command =
        *word && tool >= IFP_TOOL_LLAMA && strcmp(name, "llama") == 0 ? word[1] : NULL;
    if (*word)
        take(&line, command ? 2 : 1,
             (ifp_word_row){.role = IFP_WORD_PROGRAM, .name = name, .value = command});
    read_options(&line, tool);
    ifp_llama_options options = ifp_llama_options_of(line.words);
    out->memory->failed |= line.scratch.failed;
    ifp_arena_release(&line.scratch);
    return options;
}

ifp_llama_options ifp_describe_run_line(const char *line, ifp_word_list *words)
{
    return read_line(line, NULL, words);
}

void ifp_describe_process(ifp_process_row *row, const ifp_llama_options *fallback,
                          ifp_word_list *words)
{
    bool is_cut = row->name && row->command && strlen(row->name) == SYSTEM_NAME_BYTES;
    const char *whole = is_cut ? strstr(row->command, row->name) : NULL;
    row->program =
        whole ? ifp_arena_strndup(words->memory, whole,
                                  SYSTEM_NAME_BYTES + strcspn(whole + SYSTEM_NAME_BYTES, " '/"))
              : row->name;
    ifp_llama_options options = read_line(row->command, row, words);
    if (!row->command && fallback)
        options = *fallback;
    row->model_file =
        options.model_file[0] ? ifp_arena_strdup(words->memory, options.model_file) : NULL;
    row->asked_threads = options.threads;
    row->asked_batch_threads = options.batch_threads;
    row->micro_batch = options.micro_batch;
    row->plain_cache = options.plain_cache;
    row->offload = options.no_device ? IFP_OFFLOAD_NONE
                   : options.remote  ? IFP_OFFLOAD_REMOTE
                                     : IFP_OFFLOAD_ALLOWED;
}
