/* A run that is too short to trust. */
#include "findings/rules.h"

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

ifp_finding ifp_find_short_run(const ifp_study *study)
{
    double wall_s = ifp_known(study->profile->run.wall_s);
    if (!(wall_s < SHORT_RUN_S))
        return (ifp_finding){0};
    return (ifp_finding){
        .message =
            ifp_build_text(study->builder,
                           "The run lasted %s. Under %.0f s, start-up and brief disturbances weigh "
                           "heavily, so another run may differ.",
                           ifp_say_seconds(wall_s).text, SHORT_RUN_S),
        .fix = how_to_lengthen(study),
    };
}
