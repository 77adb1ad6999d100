/* One thread that works while the others wait. */
#include "findings/rules/rules.h"

#include "findings/program.h"
#include "findings/waiting.h"

#define LEAST_START_S 1.0
#define LEAST_START_SHARE 0.3

/* Loading takes its time, so this is no fault; but more threads will not shorten it. */
static ifp_finding late_start(const ifp_facts *facts)
{
    const ifp_phase_facts *threaded = facts->phases.threaded;
    if (!threaded || threaded->team < 2)
        return (ifp_finding){0};
    double before_s = ifp_between(threaded->process->start_s, threaded->row->start_s);
    double wall_s = facts->profile->run.wall_s;
    if (ifp_program_of(facts, threaded->process).serves) /* it waited for its first request */
        return (ifp_finding){0};
    if (!(wall_s > 0 && before_s >= LEAST_START_S && before_s >= LEAST_START_SHARE * wall_s))
        return (ifp_finding){0};
    return (ifp_finding){
        .message = ifp_build_text(
            facts->builder, "%s, %s of the run, passed before the %zu threads started together.",
            ifp_say_seconds(before_s).text, ifp_say_share(before_s, wall_s).text, threaded->team),
        .fix = "That is usually loading. Keep the model loaded between requests, or on a faster "
               "disk, and judge the threads by the time after it.",
        .cost_s = before_s,
        .severity = IFP_SEVERITY_INFO,
    };
}

ifp_finding ifp_find_serial_phase(const ifp_facts *facts)
{
    ifp_waiting own = ifp_worst_waiting(
        facts, IFP_WAIT_SERIAL, "More threads cannot shorten that part, and fewer may be as fast.");
    if (own.threads == 0)
        return late_start(facts);
    double alone_s = own.loss_s * (double)own.threads / (double)(own.threads - 1);
    own.found.message = ifp_build_text(
        facts->builder, "In %s, one of the %zu threads worked alone for %s: %s of %s.%s",
        own.phase->label, own.threads, ifp_say_seconds(alone_s).text,
        ifp_say_share(alone_s, own.phase->busy_s).text, ifp_say_seconds(own.phase->busy_s).text,
        own.blame);
    return own.found;
}
