#include "findings/user_line.h"

#include <stdlib.h>
#include <string.h>

#define MAX_LINE_BYTES 4096 /* nobody pastes more */

static const char *const thread_options[] = {"-t", "--threads", "-tb", "--threads-batch", NULL};
static const char *const output_options[] = {"--profile", "--html", NULL};
static const char *const llama_pinning[] = {
    "-C",   "--cpu-mask",        "-Cr",          "--cpu-range",        "-Cb", "--cpu-mask-batch",
    "-Crb", "--cpu-range-batch", "--cpu-strict", "--cpu-strict-batch", NULL};
static const char *const pinning_variables[] = {"OMP_PLACES", "OMP_PROC_BIND", "GOMP_CPU_AFFINITY",
                                                "KMP_AFFINITY", NULL};
/* Programs that only pass a command on. Any other may do something that a change would break. */
static const char *const wrappers[] = {"env", "taskset", "nice", "timeout", "time", "stdbuf", NULL};

static bool is_one_of(const char *word, const char *const *list)
{
    while (*list && strcmp(word, *list) != 0)
        list++;
    return *list;
}

ifp_words ifp_split_line(ifp_builder *builder, const char *line)
{
    ifp_words out = {0};
    char *end = line ? ifp_build_array(builder, strlen(line) + 1, 1) : NULL;
    while (end && *line) {
        ifp_build_append(builder, &out.words, &out.count, &end, sizeof end);
        bool quoted = false;
        for (; *line && (quoted || *line != ' '); line++) {
            if (*line == '\'')
                quoted = !quoted;
            else if (!quoted && line[0] == '\\' && line[1] == '\'')
                *end++ = *++line;
            else if (!quoted && strchr("\\\"$`|&;<>(){}*?[~#\t\n", *line))
                return (ifp_words){0};
            else
                *end++ = *line;
        }
        if (quoted)
            return (ifp_words){0};
        end++;
        line += strspn(line, " ");
    }
    return out;
}

const char *ifp_option_value(ifp_words line, const char *short_name, const char *long_name)
{
    for (size_t i = line.count; i > 1; i--)
        if (strcmp(line.words[i - 2], short_name) == 0 || strcmp(line.words[i - 2], long_name) == 0)
            return line.words[i - 1];
    return NULL;
}

/* Settings are sorted by process. */
static size_t first_setting(const ifp_profile *profile, int64_t process)
{
    size_t low = 0, high = profile->settings.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (profile->settings.rows[middle].process < process)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool is_variable(const ifp_setting_row *row)
{
    return row->key && row->value && strcmp(ifp_text_or(row->scope, ""), "environment") == 0;
}

const char *ifp_variable_of(const ifp_study *study, const ifp_process_row *process,
                            const char *name)
{
    const ifp_setting_row *rows = study->profile->settings.rows;
    for (size_t i = first_setting(study->profile, process->id);
         i < study->profile->settings.count && rows[i].process == process->id; i++)
        if (is_variable(&rows[i]) && strcmp(rows[i].key, name) == 0)
            return rows[i].value;
    return NULL;
}

bool ifp_is_llama(const ifp_study *study, const ifp_process_row *process)
{
    return process->name && strncmp(ifp_process_name(study, process), "llama-", 6) == 0;
}

static bool uses_openmp(const ifp_study *study)
{
    for (size_t i = 0; i < study->profile->functions.count; i++)
        if (strcmp(study->functions[i].category, "openmp") == 0)
            return true;
    return study->profile->workers.count > 0;
}

typedef struct {
    const ifp_study *study;
    const ifp_process_row *process;
    ifp_launch_change change;
    ifp_words line;
    size_t program; /* its place in `line`, after any wrappers */
    bool is_ours, is_llama;
    bool sets_option; /* the count is set by -t, and not by OMP_NUM_THREADS */
    ifp_text out;
} rewriting;

static void put_word(rewriting *job, const char *word)
{
    ifp_text_puts(&job->out, job->out.length > 0 ? " " : "");
    ifp_text_shell_word(&job->out, word);
}

static bool find_program(rewriting *job)
{
    ifp_words own = ifp_split_line(job->study->builder, job->process->command);
    for (size_t i = 0; i < job->line.count; i++) {
        const char *word = job->line.words[i], *name = ifp_base_name(word);
        job->program = i;
        job->is_ours = strcmp(name, "inferprof") == 0;
        if (job->is_ours || (own.count > 0 && strcmp(name, ifp_base_name(own.words[0])) == 0))
            return true;
        bool is_argument = i > 0 && (strchr("-0123456789", word[0]) || strchr(word, '=') ||
                                     strcmp(job->line.words[i - 1], "-u") == 0);
        if (!is_argument && !is_one_of(name, wrappers))
            return false;
    }
    return false;
}

static bool is_openmp_variable(const char *name)
{
    return strncmp(name, "OMP_", 4) == 0 || strncmp(name, "GOMP_", 5) == 0 ||
           strncmp(name, "KMP_", 4) == 0;
}

/* How many of the wrappers' words, from `at` on, set or unset one such variable. */
static size_t openmp_words(const rewriting *job, size_t at)
{
    size_t option = at < job->program && strcmp(job->line.words[at], "-u") == 0;
    return at + option < job->program && is_openmp_variable(job->line.words[at + option])
               ? option + 1
               : 0;
}

/* The variables are restated, since they may have come from a prefix that is not in the line. */
static void put_environment(rewriting *job)
{
    ifp_builder *builder = job->study->builder;
    bool unpins = job->change.cpus || job->change.bind;
    put_word(job, "env");
    for (const char *const *name = pinning_variables; unpins && *name; name++)
        if (ifp_variable_of(job->study, job->process, *name))
            ifp_text_printf(&job->out, " -u %s", *name);
    for (size_t i = 0; i < job->program; i++) {
        if (openmp_words(job, i) == 2) {
            put_word(job, "-u");
            put_word(job, job->line.words[i + 1]);
        }
    }
    const ifp_profile *profile = job->study->profile;
    bool sets_count = job->change.threads > 0 && !job->sets_option;
    for (size_t i = first_setting(profile, job->process->id);
         i < profile->settings.count && profile->settings.rows[i].process == job->process->id;
         i++) {
        const ifp_setting_row *row = &profile->settings.rows[i];
        if (is_variable(row) && is_openmp_variable(row->key) &&
            !(unpins && is_one_of(row->key, pinning_variables)) &&
            !(sets_count && strcmp(row->key, "OMP_NUM_THREADS") == 0))
            put_word(job, ifp_build_text(builder, "%s=%s", row->key, row->value));
    }
    if (sets_count)
        ifp_text_printf(&job->out, " OMP_NUM_THREADS=%zu", job->change.threads);
    if (job->change.bind)
        ifp_text_puts(&job->out, " OMP_PLACES=cores OMP_PROC_BIND=close");
    if (job->out.length == strlen("env"))
        ifp_text_clear(&job->out);
}

static void put_wrappers(rewriting *job)
{
    const char **words = job->line.words;
    for (size_t i = 0; i < job->program; i++) {
        size_t next = i + 1;
        if (strcmp(ifp_base_name(words[i]), "env") == 0) {
            while (openmp_words(job, next) > 0)
                next += openmp_words(job, next);
            if (next < job->program && (strchr(words[next], '=') || words[next][0] == '-'))
                put_word(job, words[i]);
            i = next - 1;
        } else if (job->change.cpus && strcmp(ifp_base_name(words[i]), "taskset") == 0) {
            while (next < job->program && words[next][0] == '-')
                next++;
            i = next;
        } else if (openmp_words(job, i) > 0) {
            i += openmp_words(job, i) - 1;
        } else {
            put_word(job, words[i]);
        }
    }
    if (job->change.cpus) {
        put_word(job, "taskset");
        put_word(job, "-c");
        put_word(job, job->change.cpus);
    }
}

static void put_program(rewriting *job)
{
    const char *count = ifp_build_text(job->study->builder, "%zu", job->change.threads);
    bool unpins = job->is_llama && (job->change.cpus || job->change.bind);
    bool lacks_count = job->sets_option;
    for (size_t i = job->program; i < job->line.count; i++) {
        const char *word = job->line.words[i];
        bool has_value = i + 1 < job->line.count;
        /* A second run must not replace the profile that it is to be compared with. */
        if (has_value && ((job->is_ours && is_one_of(word, output_options)) ||
                          (unpins && is_one_of(word, llama_pinning)))) {
            i++;
            continue;
        }
        put_word(job, word);
        if (has_value && job->sets_option && is_one_of(word, thread_options)) {
            put_word(job, count);
            lacks_count &= strcmp(word, "-t") != 0 && strcmp(word, "--threads") != 0;
            i++;
        }
    }
    if (lacks_count)
        ifp_text_printf(&job->out, " -t %s", count);
}

/* Another program's -t counts only if its value is the number of threads that were seen. */
static bool can_set_threads(rewriting *job)
{
    ifp_words arguments = {job->line.words + job->program, job->line.count - job->program};
    const char *value = ifp_option_value(arguments, "-t", "--threads");
    const char *seen = ifp_build_text(job->study->builder, "%zu", job->change.old_threads);
    job->sets_option = job->is_ours || job->is_llama || (value && strcmp(value, seen) == 0);
    return job->sets_option || uses_openmp(job->study) ||
           ifp_variable_of(job->study, job->process, "OMP_NUM_THREADS");
}

/* A report shows neither a masked secret nor a control character as it was typed. */
static bool can_be_pasted(const ifp_text *line)
{
    uint32_t code_point;
    for (size_t at = 0, length; at < line->length; at += length) {
        length = ifp_utf8_decode(line->data + at, line->length - at, &code_point);
        if (length == 0 || ifp_is_control(code_point))
            return false;
    }
    return !line->failed && line->length <= MAX_LINE_BYTES &&
           !strstr(ifp_text_string(line), "REDACTED");
}

const char *ifp_rewrite_launch(const ifp_study *study, const ifp_process_row *process,
                               ifp_launch_change change)
{
    if (!process || study->profile->nodes.count > 1 || study->profile->run.launcher)
        return NULL;
    if (study->replica_count > 1 && change.threads > 0) { /* -t counts one replica's */
        if (change.threads < study->replica_count)
            return NULL;
        change.threads /= study->replica_count;
    }
    rewriting job = {.study = study,
                     .process = process,
                     .change = change,
                     .line = ifp_split_line(study->builder, study->profile->run.command),
                     .is_llama = ifp_is_llama(study, process)};
    if (!find_program(&job) || (change.threads > 0 && !can_set_threads(&job)) ||
        (change.bind && !uses_openmp(study)))
        return NULL;
    put_environment(&job);
    put_wrappers(&job);
    put_program(&job);
    const char *line =
        can_be_pasted(&job.out) ? ifp_build_text(study->builder, "%s", job.out.data) : NULL;
    ifp_text_release(&job.out);
    return line;
}
