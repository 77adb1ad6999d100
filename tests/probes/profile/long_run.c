#include "long_run.h"

#include "support.h"

#include <inferprof/profile_writer.h>
#include <math.h>

static void put_threads(ifp_profile_writer *writer, double early_s, double late_s)
{
    ifp_profile_writer_put(
        writer, IFP_ROW_PROCESS,
        &(ifp_process_row){.pid = 1, .name = "server", .end_s = early_s + late_s});
    if (late_s == 0) {
        ifp_profile_writer_put(writer, IFP_ROW_THREAD,
                               &(ifp_thread_row){.tid = 2, .end_s = early_s, .cpu_s = early_s / 4});
    }
    ifp_profile_writer_put(writer, IFP_ROW_THREAD,
                           &(ifp_thread_row){.id = 1,
                                             .tid = 1,
                                             .end_s = early_s + late_s,
                                             .cpu_s = early_s / 2 + late_s,
                                             .max_same_cpu_s = fmax(early_s, late_s),
                                             .migrations = late_s > 0});
    ifp_profile_writer_put(writer, IFP_ROW_THREAD_CPU,
                           &(ifp_thread_cpu_row){1, late_s > 0, late_s > 0 ? late_s : early_s / 2});
}

static void put_decode(ifp_profile_writer *writer, int early_s, int late_s)
{
    int64_t tokens = 10 * (int64_t)early_s + 20 * (int64_t)late_s;
    ifp_profile_writer_put(writer, IFP_ROW_PHASE,
                           &(ifp_phase_row){.name = "decode",
                                            .role = IFP_PHASE_DECODE,
                                            .time_s = early_s + late_s,
                                            .tokens = tokens,
                                            .passes = tokens,
                                            .replica = IFP_UNKNOWN,
                                            .gaps_s = NAN,
                                            .sequences = IFP_UNKNOWN,
                                            .decoded_tokens = IFP_UNKNOWN});
    ifp_latency_row bin = late_s > 0 ? (ifp_latency_row){0, 0.05, 0.0501, 20 * (int64_t)late_s}
                                     : (ifp_latency_row){0, 0.1, 0.1001, tokens};
    ifp_profile_writer_put(writer, IFP_ROW_LATENCY, &bin);
    ifp_kernel_row kernel = {
        .thread = 1, .kernel = "down", .calls = tokens, .work_s = early_s + late_s};
    ifp_profile_writer_put(writer, IFP_ROW_KERNEL, &kernel);
    kernel.layer = IFP_UNKNOWN;
    kernel.calls = late_s > 0 ? 20 : 10;
    kernel.work_s = 1;
    ifp_profile_writer_put_gains(writer, IFP_ROW_KERNEL, &kernel, 1);
}

const char *make_long_run(const char *name, int seconds)
{
    const char *path = test_path("%s", name);
    ifp_profile_writer *writer;
    assert_ok(ifp_profile_writer_open(path, IFP_OUTPUT_REPLACE, &writer, &test_error));
    ifp_profile_writer_keep_history(writer);
    ifp_profile_writer_put(writer, IFP_ROW_NODE, &(ifp_node_row){.host = "host"});
    ifp_profile_writer_put(writer, IFP_ROW_EVENT, &(ifp_event_row){.name = "cycles", .count = 5});
    for (int now_s = 1; now_s <= seconds; now_s++) {
        int early_s = now_s < LONG_RUN_CHANGE_S ? now_s : LONG_RUN_CHANGE_S;
        put_threads(writer, early_s, now_s - early_s);
        put_decode(writer, early_s, now_s - early_s);
        double start_s = fmax(0, now_s - 2.5);
        ifp_profile_writer_put(writer, IFP_ROW_REQUEST,
                               &(ifp_request_row){.id = now_s - 1,
                                                  .start_s = start_s,
                                                  .e2e_s = now_s - 0.5 - start_s,
                                                  .output_tokens = now_s});
        ifp_profile_writer_end_bucket(writer, now_s, now_s == LONG_RUN_CHANGE_S);
    }
    ifp_profile_writer_put(writer, IFP_ROW_RUN,
                           &(ifp_run_row){.kind = IFP_RUN_PROGRAM,
                                          .wall_s = seconds,
                                          .cpu_s = seconds,
                                          .origin_ns = 1,
                                          .complete = 1});
    assert_ok(ifp_profile_writer_commit(writer, &test_error));
    ifp_profile_writer_close(writer);
    return path;
}
