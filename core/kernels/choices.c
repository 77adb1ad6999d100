/*
 * The file has a line for each variant that won:
 *
 *   conclusive 1798768964 2
 *   Q4_K decode 12 avx2, L2 prefetch 1536 B ahead
 *   end
 */
#include <inferprof/choices.h>

#include <inferprof/cpu_features.h>
#include <inferprof/file.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define METHOD 4 /* raise it when old choices no longer suit the kernels */
#define MAX_FILE_BYTES 8192

const char *ifp_regime_name(ifp_regime regime)
{
    return regime == IFP_ONE_TOKEN ? "decode" : "prefill";
}

void ifp_choices_format(const ifp_choices *choices, ifp_text *text)
{
    ifp_text_printf(text, "%s %" PRId64 " %u\n",
                    choices->conclusive ? "conclusive" : "inconclusive", choices->measured_at,
                    choices->threads);
    for (uint32_t type = 0; type < IFP_TYPE_SLOTS; type++) {
        for (ifp_regime regime = 0; regime < IFP_REGIMES; regime++) {
            const ifp_choice *choice = &choices->of[type][regime];
            if (choice->name.text[0])
                ifp_text_printf(text, "%s %s %u %s\n", ifp_type_lookup(type)->name,
                                ifp_regime_name(regime), choice->gain_percent, choice->name.text);
        }
    }
    ifp_text_puts(text, "end\n");
}

static void parse_choice(const char *line, ifp_choices *choices)
{
    char type_name[8], regime_name[8], gain[8];
    ifp_choice choice;
    const ifp_type_info *type;
    if (sscanf(line, "%7s %7s %7[0-9] %63[-a-zA-Z0-9, ]", type_name, regime_name, gain,
               choice.name.text) != 4 ||
        ifp_type_parse(type_name, &type, NULL) != IFP_OK)
        return;
    choice.gain_percent = (unsigned)strtoul(gain, NULL, 10);
    for (ifp_regime regime = 0; regime < IFP_REGIMES; regime++) {
        if (strcmp(regime_name, ifp_regime_name(regime)) == 0)
            choices->of[type->type][regime] = choice;
    }
}

/* It reads what it can, and then sees whether that gives the same text again. */
bool ifp_choices_parse(const char *text, ifp_choices *out)
{
    char outcome[16], when[12], threads[8];
    if (sscanf(text, "%15s %11[0-9] %7[0-9]", outcome, when, threads) != 3)
        return false;
    ifp_choices choices = {.measured_at = strtoll(when, NULL, 10),
                           .threads = (unsigned)strtoul(threads, NULL, 10),
                           .conclusive = strcmp(outcome, "conclusive") == 0};
    for (const char *line = text; choices.conclusive && (line = strchr(line, '\n'));)
        parse_choice(++line, &choices);
    ifp_text again = {0};
    ifp_choices_format(&choices, &again);
    bool same = !again.failed && strcmp(ifp_text_string(&again), text) == 0;
    ifp_text_release(&again);
    if (same)
        *out = choices;
    return same;
}

/* No host is in the name, so the like hosts of a cluster share one file. */
bool ifp_choices_path(ifp_isa isa, ifp_text *path)
{
    if (!ifp_cache_folder(path))
        return false;
    ifp_text_printf(path, "/variants/%s-%016" PRIx64 "-%s-%d", ifp_isa_name(isa),
                    ifp_cpu_signature(), IFP_VERSION, METHOD);
    return !path->failed;
}

bool ifp_choices_recall(ifp_isa isa, ifp_choices *out)
{
    ifp_text path = {0}, content = {0};
    struct stat file;
    bool found = ifp_choices_path(isa, &path) && stat(path.data, &file) == 0 &&
                 S_ISREG(file.st_mode) &&
                 ifp_file_read(path.data, MAX_FILE_BYTES, &content, NULL) == IFP_OK &&
                 ifp_choices_parse(ifp_text_string(&content), out);
    ifp_text_release(&content);
    ifp_text_release(&path);
    return found;
}
