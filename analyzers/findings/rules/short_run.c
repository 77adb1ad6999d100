/* A run that is too short to trust. */
#include "findings/rules/rules.h"

#include "findings/program.h"

#define SHORT_RUN_S 10.0

static const char *how_to_lengthen(const ifp_facts *facts)
{
    if (facts->profile->requests.count > 0)
        return "Record more requests.";
    if (!facts->phases.decode)
        return "Record a longer run.";
    ifp_launched_program program = facts->threads.busiest
                                       ? ifp_program_of(facts, facts->threads.busiest->process)
                                       : (ifp_launched_program){0};
    if (!program.generates)
        return "Generate more tokens.";
    if (ifp_last_word(program.line, IFP_WORD_IGNORE_EOS))
        return "Generate more tokens: raise -n.";
    return "Generate more tokens: raise -n, and add --ignore-eos.";
}

ifp_finding ifp_find_short_run(const ifp_facts *facts)
{
    double wall_s = ifp_known(facts->profile->run.wall_s);
    if (facts->is_live || !(wall_s < SHORT_RUN_S)) /* a frame is short by design */
        return (ifp_finding){0};
    if (facts->profile->run.whole_s >= SHORT_RUN_S)
        return (ifp_finding){
            .message = ifp_build_text(facts->builder,
                                      "The window lasts %s. Under %.0f s, brief disturbances weigh "
                                      "heavily, so another window may differ.",
                                      ifp_say_seconds(wall_s).text, SHORT_RUN_S),
            .fix = "To judge the whole run, report on a longer window.",
            .severity = IFP_SEVERITY_INFO,
        };
    return (ifp_finding){
        .message = ifp_build_text(
            facts->builder,
            "The run lasted %s. Under %.0f s, start-up and brief disturbances weigh "
            "heavily, so another run may differ.",
            ifp_say_seconds(fmax(wall_s, facts->profile->run.whole_s)).text, SHORT_RUN_S),
        .fix = how_to_lengthen(facts),
        .severity = IFP_SEVERITY_INFO,
    };
}
