/* Small rules, each of which may raise one finding. */
#include "findings.h"

#include "layout.h"
#include "wording.h"
#include <string.h>

#define SHORT_RUN_S 10.0

/* Other programs, llama.cpp's benchmarks among them, do not take these options. */
static const char *how_to_lengthen(const ifp_study *study)
{
    const ifp_speed_row *printed = study->printed_decode;
    if (!study->decode && !printed)
        return "Record a longer run.";
    const char *command = ifp_text_or(study->profile->run.command, "");
    const char *source = printed ? ifp_text_or(printed->source, "") : "";
    if (strstr(command, "inferprof run ") != command && strcmp(source, "llama.cpp") != 0 &&
        strcmp(source, "llama-cli") != 0)
        return "Generate more tokens.";
    return strstr(command, " --ignore-eos")
               ? "Generate more tokens: raise -n."
               : "Generate more tokens: raise -n, and add --ignore-eos.";
}

static ifp_finding short_run(const ifp_study *study)
{
    double wall_s = ifp_known(study->profile->run.wall_s);
    if (!(wall_s < SHORT_RUN_S))
        return (ifp_finding){0};
    return (ifp_finding){
        ifp_build_text(study->builder,
                       "The run lasted %s. Under %.0f s, start-up and brief disturbances weigh "
                       "heavily, so another run may differ.",
                       ifp_say_seconds(wall_s).text, SHORT_RUN_S),
        how_to_lengthen(study),
    };
}

static const struct {
    const char *id;
    const char *severity;
    ifp_finding (*check)(const ifp_study *study);
} rules[] = {
    /* The gravest first. */
    {"narrow-vectors", "warning", ifp_find_narrow_vectors},
    {"short-run", "info", short_run},
};

static const ifp_column columns[] = {
    {"id", "Finding", IFP_UNIT_TEXT, 0, "The rule's name."},
    {"severity", "Severity", IFP_UNIT_TEXT, 0, "info, warning or critical."},
    {"message", "Evidence", IFP_UNIT_TEXT, 0, "What was measured."},
    {"fix", "Fix", IFP_UNIT_TEXT, 0, "What to try."},
};

static const ifp_table_plan plan = {
    "findings",
    "Findings",
    "What the rules found in this profile.",
    IFP_VOCABULARY(columns),
};

void ifp_add_findings(const ifp_study *study, ifp_layout *layout)
{
    ifp_draft draft = ifp_draft_begin(study->builder, &plan);
    size_t urgent = 0;
    for (size_t i = 0; i < IFP_COUNT(rules); i++) {
        ifp_finding found = rules[i].check(study);
        if (!found.message)
            continue;
        urgent += strcmp(rules[i].severity, "info") != 0;
        ifp_draft_row(&draft, 0);
        ifp_put_text(&draft, "id", rules[i].id);
        ifp_put_text(&draft, "severity", rules[i].severity);
        ifp_put_text(&draft, "message", found.message);
        ifp_put_text(&draft, "fix", found.fix);
    }
    ifp_layout_table(layout, ifp_draft_finish(&draft));
    /* The summary has room only for those that call for action. */
    draft.table.row_count = urgent;
    ifp_layout_brief(layout, ifp_draft_finish(&draft));
}
