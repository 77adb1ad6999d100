/* The findings of servers, and the joining of their requests with the client's. */
#include "facts/requests.h"
#include "made_run.h"

#define GAP_S 0.02

static bool is_raised(const char *id)
{
    expect("");
    for (size_t row = 0; row < findings->row_count; row++)
        if (strcmp(text_at(findings, row, "id"), id) == 0)
            return true;
    return false;
}

static void add_server(int64_t slots)
{
    ifp_server_row server = {(int64_t)profile->processes.count - 1, slots};
    SAMPLE_ADD(profile, servers, server);
}

static void begin_server(const char *line, int64_t slots)
{
    bool is_ollama = strstr(line, "ollama");
    begin_program(is_ollama ? "ollama" : "llama-server", line);
    if (is_ollama)
        add_process("ollama", "ollama runner");
    profile->run.probes = IFP_PROBES_OPERATORS;
    add_server(slots);
}

static void add_batches(ifp_batch_row row)
{
    row.id = (int64_t)profile->batches.count;
    row.process = (int64_t)profile->processes.count - 1;
    row.time_s = row.end_s - row.start_s;
    SAMPLE_ADD(profile, batches, row);
}

static void add_decoding(double start_s, double end_s)
{
    add_batches((ifp_batch_row){0, 0, start_s, end_s, llround((end_s - start_s) / GAP_S),
                                .decoding = 1, .stall_s = NAN, .stall_tokens = IFP_UNKNOWN});
}

static void add_prompt(double start_s, double time_s, int64_t tokens, int64_t decoding)
{
    add_batches((ifp_batch_row){0, 0, start_s, start_s + time_s, 1, 0, decoding, 1, tokens,
                                decoding ? time_s : NAN, decoding ? tokens : IFP_UNKNOWN});
}

static void begin_stalled(const char *line)
{
    begin_server(line, 4);
    add_decoding(0, 2);
    add_prompt(2, 2, 1200, 1);
    add_prompt(4, 1, 600, 1);
}

static void long_prompts_stall_answers(void **state)
{
    (void)state;
    begin_stalled("llama-server -t 4 --batch-size=2048 -np 4");
    assert_number(findings, expect("prefill-stall"), "cost_s", 3 - 2 * GAP_S);
    expect_text("prefill-stall", "message", "2 times");
    expect_text("prefill-stall", "message", "2.00 s and 1200 prompt tokens");
    expect_command("prefill-stall", "llama-server -t 4 --batch-size=64 -np 4");

    begin_stalled("llama-server");
    expect_command("prefill-stall", "llama-server -b 64");

    begin_stalled("ollama serve");
    expect_text("prefill-stall", "fix", "set Ollama's option num_batch to 64.");
    expect_command("prefill-stall", NULL);
}

static void prompts_alone_quick_or_small_stall_nobody(void **state)
{
    (void)state;
    begin_server("llama-server", 4);
    add_decoding(0, 2);
    add_prompt(2, 3, 1500, 0);
    add_prompt(5, 0.2, 500, 1);
    add_prompt(6, 1, 32, 1);
    assert_false(is_raised("prefill-stall"));
}

static void add_request(bool by_client, double start_s, double first_s, double end_s,
                        int64_t prompt_tokens)
{
    int64_t id = (int64_t)profile->requests.count;
    ifp_request_row row = {.id = id,
                           .by_client = by_client,
                           .start_s = start_s,
                           .queue_s = NAN,
                           .ttft_s = first_s - start_s,
                           .e2e_s = end_s - start_s,
                           .max_gap_s = NAN,
                           .max_gap_start_s = NAN,
                           .prompt_tokens = prompt_tokens,
                           .cached_tokens = by_client ? IFP_UNKNOWN : id,
                           .output_tokens = 10,
                           .slot = IFP_UNKNOWN};
    SAMPLE_ADD(profile, requests, row);
}

static void add_both(double sent_s, double begun_s, double first_s, double end_s, int64_t tokens)
{
    add_request(false, begun_s, first_s, end_s, tokens);
    add_request(true, sent_s, first_s + 0.001, end_s + 0.001, tokens);
}

static void add_client(double start_s)
{
    ifp_serving_row load = {.start_s = start_s,
                            .end_s = 10,
                            .goodput_ttft_s = NAN,
                            .goodput_tpot_s = NAN,
                            .goodput_e2e_s = NAN};
    SAMPLE_ADD(profile, serving, load);
}

static void each_request_is_joined_with_its_own_record(void **state)
{
    (void)state;
    begin_server("llama-server", 4);
    add_client(0);
    add_both(0.1, 3.0, 4, 6, 50); /* overtaken */
    add_both(0.2, 0.3, 1, 2, 50);
    add_both(0.4, 3.5, 4, 5, 50);       /* its first token comes with the first one's */
    add_request(false, 6.5, 7, 8, 20);  /* somebody else's */
    add_request(true, 6, 7.001, 8, 50); /* unseen */
    ifp_arena memory = {0};
    ifp_facts facts = {.profile = profile, .builder = &(ifp_builder){.arena = &memory}};
    ifp_run_requests requests = ifp_read_requests(&facts);
    assert_int_equal(requests.count, 4);
    const double queues_s[] = {2.9, 0.1, 3.1};
    for (size_t i = 0; i < IFP_COUNT(queues_s); i++) {
        assert_near(requests.rows[i].queue_s, queues_s[i], 1e-9);
        assert_int_equal(requests.rows[i].cached_tokens, 2 * i);
    }
    assert_true(isnan(requests.rows[3].queue_s));
    ifp_arena_release(&memory);
}

/* Three come at once, and are served one by one. */
static void begin_queued(const char *line, int64_t slots)
{
    begin_server(line, slots);
    add_client(0);
    for (int i = 0; i < 3; i++)
        add_both(0, 3 * i, 3 * i + 0.5, 3 * i + 3, 50);
}

static void full_slots_make_a_queue(void **state)
{
    (void)state;
    begin_queued("llama-server -np 1 -t 4", 1);
    add_decoding(0, 9);
    assert_near(number_at(findings, expect("queueing"), "cost_s"), 6, 0.02);
    expect_text("queueing", "message", "50% of their time");
    expect_command("queueing", "llama-server -np 3 -t 4");

    begin_queued("ollama serve", IFP_UNKNOWN);
    add_decoding(0, 9);
    expect_text("queueing", "fix", "set OLLAMA_NUM_PARALLEL=3 for ollama serve.");

    begin_queued("llama-server -np 1", 1);
    add_prompt(0, 9, 5000, 0);
    expect_text("queueing", "severity", "info");

    begin_queued("llama-server -np 4", 4);
    add_decoding(0, 9);
    assert_false(is_raised("queueing"));
}

/* The last two threads decode for 10 s. */
static void add_team(double start_s, double work_s)
{
    int64_t process = (int64_t)profile->processes.count - 1;
    ifp_phase_row phase = {(int64_t)profile->phases.count,
                           process,
                           "decode",
                           0,
                           10,
                           1000,
                           1000,
                           .replica = IFP_UNKNOWN,
                           .role = IFP_PHASE_DECODE};
    ifp_kernel_kind_row kind = {process, "wake", IFP_FAMILY_BARRIER};
    SAMPLE_ADD(profile, phases, phase);
    SAMPLE_ADD(profile, kernel_kinds, kind);
    for (int64_t member = 0; member < 2; member++) {
        ifp_worker_row worker = {(int64_t)profile->threads.count - 2 + member, member, NULL,
                                 IFP_UNKNOWN};
        ifp_kernel_row rows[] = {
            {phase.id, worker.thread, "down", -1, 0, 1000, work_s, 10 - start_s - work_s, 0, NAN},
            {phase.id, worker.thread, "wake", -1, 0, 1000, start_s, 0, 0, NAN}};
        SAMPLE_ADD(profile, workers, worker);
        SAMPLE_ADD(profile, kernels, rows[0]);
        SAMPLE_ADD(profile, kernels, rows[1]);
    }
}

static void begin_churn(const char *line, size_t brief_threads, double start_s, double work_s)
{
    begin_server(line, 4);
    add_threads(2, "0-1", 0);
    add_team(start_s, work_s);
    add_threads_like(brief_threads, (ifp_thread_row){.end_s = 0.01, .cpu_s = 0.001});
}

static void new_threads_for_each_pass_are_churn(void **state)
{
    (void)state;
    begin_churn("llama-server -t 2", 1000, 5, 3);
    assert_number(findings, expect("thread-churn"), "cost_s", 5);
    expect_text("thread-churn", "message", "5.00 ms a pass");
    expect_command("thread-churn", "llama-server -t 1");

    begin_churn("ollama serve", 1000, 5, 3);
    expect_text("thread-churn", "fix", "num_thread to 1");

    begin_churn("llama-server -t 2", 1000, 1, 8.5); /* one thread would be slower */
    expect_text("thread-churn", "fix", "OpenMP");
    expect_text("thread-churn", "severity", "warning");

    begin_churn("ollama serve", 1000, 1, 8.5);
    expect_text("thread-churn", "severity", "info");

    begin_churn("llama-server -t 2", 10, 5, 3);
    assert_false(is_raised("thread-churn"));
    begin_churn("llama-server -t 2", 1000, 0.05, 9);
    assert_false(is_raised("thread-churn"));
}

static void begin_beside(const char *category)
{
    begin_server("llama-server -t 2", 4);
    ((ifp_node_row *)profile->nodes.rows)->allowed_cpus = "0-1";
    add_threads(2, "0-1", 3.4);
    add_team(0, 3);
    add_threads(1, "0-1", 3.4);
    add_code("/lib/libopenblas.so", "sgemm_kernel", category, 2);
}

static void pools_that_fit_alone_compete(void **state)
{
    (void)state;
    begin_beside("math");
    expect_text("competing-pools", "message", "2 threads and 1 more of libopenblas.so");
    expect_command("competing-pools", "llama-server -t 2 -ub 28");

    begin_beside("binary");
    expect("oversubscribed");

    begin_server("ollama serve", IFP_UNKNOWN);
    ((ifp_node_row *)profile->nodes.rows)->allowed_cpus = "0-1";
    add_threads(2, "0-1", 5);
    add_team(0, 3);
    expect("cpu-contention");
    add_process("ollama", "ollama runner");
    add_server(IFP_UNKNOWN);
    add_threads(2, "0-1", 5);
    add_team(0, 3);
    expect_text("competing-pools", "message", "2 models work at once on 2 CPUs");
    expect_text("competing-pools", "fix", "num_thread to 1");
}

static void brief_passes_may_not_need_more_threads(void **state)
{
    (void)state;
    for (int64_t passes = 1000; passes <= 100000; passes *= 100) {
        begin_server("llama-server -t 1", 4);
        set_machine("pack:1 core:4 pu:1");
        add_threads(1, "0-3", 0);
        add_code("/lib/libggml-cpu.so", "ggml_vec_dot_q8_0_q8_0", "binary", 10);
        add_cpu_time(0, 0, 10, 10, 0);
        add_load(0, 0, 0, 0);
        ifp_phase_row phase = {0,
                               0,
                               "decode",
                               0,
                               10,
                               passes,
                               passes,
                               .replica = IFP_UNKNOWN,
                               .role = IFP_PHASE_DECODE};
        SAMPLE_ADD(profile, phases, phase);
        expect_text("unused-cores", "severity", passes == 1000 ? "warning" : "info");
    }
}

static void add_phase(int64_t role, double start_s, double time_s, int64_t tokens)
{
    bool decodes = role == IFP_PHASE_DECODE;
    ifp_phase_row phase = {(int64_t)profile->phases.count,
                           0,
                           decodes ? "decode" : "prefill",
                           start_s,
                           time_s,
                           tokens,
                           decodes ? tokens : 1,
                           .replica = IFP_UNKNOWN,
                           .role = role};
    SAMPLE_ADD(profile, phases, phase);
}

static double figure_of(const ifp_analysis *analysis, const char *key)
{
    for (size_t i = 0; i < analysis->figure_count; i++)
        if (strcmp(analysis->figures[i].column.key, key) == 0)
            return ifp_cell_number(&analysis->figures[i].value);
    return NAN;
}

static void the_summary_is_of_the_whole_load_without_its_warm_up(void **state)
{
    (void)state;
    begin_server("llama-server", 4);
    add_client(5);
    add_both(5, 5, 6, 8, 50);
    add_phase(IFP_PHASE_PREFILL, 0, 1, 7);
    add_phase(IFP_PHASE_DECODE, 1, 4, 9);
    add_phase(IFP_PHASE_PREFILL, 5, 1, 50);
    add_phase(IFP_PHASE_DECODE, 6, 2, 10);
    add_phase(IFP_PHASE_PREFILL, 8, 1, 150);
    add_phase(IFP_PHASE_DECODE, 9, 1, 50);
    ifp_analysis *analysis = analyze(profile);
    assert_near(figure_of(analysis, "decode_tokens_per_s"), 20, 1e-9);
    assert_near(figure_of(analysis, "prefill_tokens_per_s"), 100, 1e-9);
    assert_contains(analysis->verdicts[1], "decode passes ran at 20.0 tokens/s");
    assert_null(ifp_analysis_table(analysis, "first_token"));
    ifp_analysis_free(analysis);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(long_prompts_stall_answers),
        cmocka_unit_test(prompts_alone_quick_or_small_stall_nobody),
        cmocka_unit_test(each_request_is_joined_with_its_own_record),
        cmocka_unit_test(full_slots_make_a_queue),
        cmocka_unit_test(new_threads_for_each_pass_are_churn),
        cmocka_unit_test(pools_that_fit_alone_compete),
        cmocka_unit_test(brief_passes_may_not_need_more_threads),
        cmocka_unit_test(the_summary_is_of_the_whole_load_without_its_warm_up),
    };
    return cmocka_run_group_tests(tests, NULL, clean_up);
}
