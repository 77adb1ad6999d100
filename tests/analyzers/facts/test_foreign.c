/* Programs without probes: what their samples, slices and printed speeds tell. */
#include "checks.h"

#include <inferprof/measures.h>

static ifp_profile *profile;
static ifp_analysis *analysis;

static int make_profile(void **state)
{
    (void)state;
    profile = sample_llama(2);
    analysis = NULL;
    return 0;
}

static int free_profile(void **state)
{
    (void)state;
    ifp_analysis_free(analysis);
    ifp_profile_free(profile);
    return 0;
}

/** Of the profile as it is now. */
static const ifp_table *table(const char *key)
{
    ifp_analysis_free(analysis);
    analysis = analyze(profile);
    return table_of(analysis, key);
}

#define ROW(table, type, index) ((type *)&profile->table.rows[index])

static void spin_comes_from_samples(void **state)
{
    (void)state;
    ROW(threads, ifp_thread_row, 3)->cpu_s = 6; /* the samples give only the proportion */
    const ifp_table *threads = table("threads");
    assert_number(threads, 0, "spin_s", 0);
    assert_number(threads, 1, "useful_s", 10);
    assert_kind(threads, 2, "spin_s", IFP_CELL_UNKNOWN);
    assert_number(threads, 3, "spin_s", 3);
    assert_number(threads, 3, "asleep_s", 2);
    assert_text(threads, 3, "spin_source", "samples");
}

static void metrics_cover_the_working_threads(void **state)
{
    (void)state;
    const ifp_table *global = table("activity");
    assert_number(global, 0, "activity_ratio_pct", 100);
    assert_number(global, 0, "average_active_s", 9);
    assert_number(global, 0, "spin_pct", 100 * 4.0 / 18);
    assert_number(global, 0, "perfect_runtime_speedup", 1);
    assert_number(global, 0, "perfect_balance_speedup", 10.0 / 7);
    assert_contains(global->note, "2 of 4 threads");

    const ifp_table *pop = table("efficiency");
    assert_number(pop, 0, "threads", 2);
    assert_number(pop, 0, "parallel_efficiency_pct", 75);
    assert_number(pop, 0, "load_balance_pct", 75);
    assert_number(pop, 0, "communication_pct", 100);
}

static void threads_that_take_turns_are_no_team(void **state)
{
    (void)state;
    ROW(threads, ifp_thread_row, 1)->end_s = 2;
    assert_int_equal(table("efficiency")->row_count, 0);
}

static void functions_are_summed_and_named(void **state)
{
    (void)state;
    const ifp_table *functions = table("functions");
    assert_int_equal(functions->row_count, 5); /* callers have no time of their own */
    assert_text(functions, 0, "name", "ggml_vec_dot_q8_0_q8_0");
    assert_text(functions, 0, "module", "libggml-cpu.so");
    assert_text(functions, 0, "source", "quants.c:40");
    assert_number(functions, 0, "time_s", 9);
    assert_number(functions, 0, "share_pct", 50);
    assert_number(functions, 0, "threads", 2);
    assert_number(functions, 0, "max_thread_s", 6);
    assert_number(functions, 0, "vector_bits", 128);
    assert_text(functions, 1, "name", "libgomp.so.1+0x1f6b0");
    assert_text(functions, 1, "category", "openmp");
    assert_number(functions, 2, "vector_bits", 0);

    const ifp_table *own = table("thread_functions");
    assert_text(own, 6, "part", "libgomp.so.1+0x1f6b0");
    assert_number(own, 6, "own_pct", 50);

    const ifp_table *chains = table("call_chains");
    assert_text(chains, 1, "chain", "← ggml_compute_forward_mul_mat ← main");
    assert_number(chains, 1, "time_s", 8);
    assert_text(chains, 2, "chain", "(callers unknown)");
    assert_text(chains, 3, "chain", "load");
    ROW(functions, ifp_function_row, LLAMA_LOAD)->name = "py::f.<locals>.<genexpr>";
    assert_text(table("call_chains"), 3, "chain", "py::f.<locals>.<genexpr>");
}

static void categories_loops_and_modules(void **state)
{
    (void)state;
    const ifp_table *total = table("categories");
    assert_number(total, row_with(total, "category", "binary"), "share_pct", 75);
    assert_number(total, row_with(total, "category", "openmp"), "spin_s", 4);
    const ifp_table *own = table("thread_categories");
    assert_number(own, 0, "memory", 5);
    assert_number(own, 1, "openmp", 50);

    const ifp_table *loops = table("loops");
    assert_int_equal(loops->row_count, 4);
    assert_text(loops, 0, "address", "libggml-cpu.so+0x110");
    assert_text(loops, 0, "width", "128-bit");
    assert_number(loops, 0, "offered_bits", 512);
    assert_text(loops, 1, "width", "waiting");
    assert_text(table("modules"), 1, "note", "It has no symbols.");
}

static bool is_narrow(void)
{
    const ifp_table *findings = table("findings");
    for (size_t row = 0; row < findings->row_count; row++)
        if (strcmp(text_at(findings, row, "id"), "narrow-vectors") == 0)
            return true;
    return false;
}

static void narrow_vectors_lead_the_summary(void **state)
{
    (void)state;
    assert_true(is_narrow());
    const ifp_table *first = analysis->brief[0];
    size_t row = row_with(first, "id", "narrow-vectors");
    assert_text(first, row, "severity", "warning");
    assert_number(first, row, "cost_s", (6 + 1.5) / 2); /* the main thread's loops */
    assert_contains(text_at(first, row, "message"), "96% of the useful time after loading");
    assert_contains(text_at(first, row, "message"), "512-bit");
    assert_contains(text_at(first, row, "fix"), "-DGGML_NATIVE=ON");
}

static void only_narrow_arithmetic_is_a_fault(void **state)
{
    (void)state;
    ROW(nodes, ifp_node_row, 0)->vector_bits = 128;
    assert_false(is_narrow());
    ROW(nodes, ifp_node_row, 0)->vector_bits = 512;
    ROW(sites, ifp_site_row, LLAMA_DOT)->vector_bits = 256;
    assert_false(is_narrow());
    ROW(sites, ifp_site_row, LLAMA_DOT)->vector_bits = 0;
    assert_true(is_narrow());

    ROW(functions, ifp_function_row, LLAMA_DOT)->name = "parse";
    ROW(functions, ifp_function_row, LLAMA_HALF_DOT)->name = "lex";
    ROW(functions, ifp_function_row, LLAMA_MALLOC + 1)->name = "read"; /* their caller */
    assert_false(is_narrow());
    ROW(sites, ifp_site_row, LLAMA_DOT)->vector_bits = 128;
    assert_true(is_narrow());
    const ifp_table *first = analysis->brief[0];
    assert_contains(text_at(first, row_with(first, "id", "narrow-vectors"), "fix"),
                    "-march=native");
    ROW(functions, ifp_function_row, LLAMA_DOT)->category = "string";
    assert_false(is_narrow());
}

static void ggml_functions_become_kernels(void **state)
{
    (void)state;
    static const struct {
        const char *name;
        double time_s;
    } expected[] = {{"matmul", 4.5}, {"barrier", 2}, {"attention", 1.25}, {"other", 0.25}};
    const ifp_table *kernels = table("kernels");
    assert_int_equal(kernels->row_count, IFP_COUNT(expected));
    for (size_t i = 0; i < IFP_COUNT(expected); i++) {
        assert_text(kernels, i, "name", expected[i].name);
        assert_text(kernels, i, "phase", "threaded");
        assert_number(kernels, i, "time_s", expected[i].time_s);
        assert_kind(kernels, i, "calls", IFP_CELL_UNKNOWN);
    }
}

static void names_from_real_builds_find_their_kernels(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"ggml_vec_dot_f16", "matmul"}, /* with no quantized product in the run */
        {"(anonymous namespace)::tinyBLAS_Q0_AVX<block_q8_0, float>::gemm4xN<2>", "matmul"},
        {"mkl_blas_def_sgemm_kernel_0_zen", "matmul"},
        {"(anonymous namespace)::mul_mat_Qx_Qy_MxN_fa4<QFT<float, 2> >", "attention"},
        {"ggml_compute_forward_flash_attn_ext", "attention"},
        {"ggml_compute_forward_rms_norm_mul_fused", "norm"},
        {"ggml_compute_forward_rope_flt<float>", "rope"},
        {"dequantize_row_q8_0", "quantize"},
        {"ggml_vec_swiglu_f32", "activation"},
        {"ggml_barrier", "barrier"},
        {"ggml_graph_compute_thread.isra.0", "graph"},
    };
    for (size_t i = 0; i < IFP_COUNT(cases); i++) {
        ROW(functions, ifp_function_row, LLAMA_DOT)->name = cases[i][0];
        assert_text(table("functions"), 0, "kernel", cases[i][1]);
    }
}

static void phases_and_summary_tell_whose_numbers_they_are(void **state)
{
    (void)state;
    const ifp_table *phases = table("phases");
    assert_int_equal(phases->row_count, 4);
    assert_number(phases, row_with(phases, "name", "load"), "time_s", 2);
    assert_number(phases, row_with(phases, "name", "threaded"), "time_s", 8);
    assert_number(phases, 3, "tokens_per_s", 9);
    assert_text(phases, 3, "source", "llama.cpp");
    assert_string_equal(analysis->title, "llama-completion, tiny.gguf");
    assert_contains(analysis->subtitle, "4 threads (2 working)");
    assert_contains(analysis->verdicts[0], "own account, the program ran decode at 9.00 tokens/s");
    assert_contains(analysis->verdicts[1], "56% in matmul, 25% in barrier");
    assert_contains(analysis->verdicts[2], "work 75% of the time, spin 25%");
    assert_near(analysis->figures[0].value.real, 9, 0);
}

static void a_servers_headline_is_of_all_its_requests(void **state)
{
    (void)state;
    table("run");
    assert_contains(analysis->verdicts[0], "decode at 9.00 tokens/s and prefill at 100.");
    const ifp_speed_row requests[] = {
        {0, "decode", "eval", "llama.cpp", 33, 6, 5.5, .rank = 0},
        {1, "decode", "eval", "llama.cpp", 33, 6, 5.5, .rank = 0},
        {2, "decode", "eval", "llama.cpp", 66, 4, 16.5, .rank = 0},
        {3, "decode", "Generation", "llama-cli", IFP_UNKNOWN, NAN, 99, .rank = 0}};
    SET_ROWS(profile->speeds, requests);
    table("run");
    assert_contains(analysis->verdicts[0],
                    "decode at 8.25 tokens/s a request (3 requests, from 5.50 to 16.5).");
    assert_near(analysis->figures[0].value.real, 8.25, 1e-12);
    ifp_measures measures;
    assert_ok(ifp_measure_profile(as_loaded(profile), &profile->memory, &measures, &test_error));
    assert_near(1 / measures.items[0].time_s, 8.25, 1e-12);
}

static void each_request_passes_over_the_model_by_itself(void **state)
{
    (void)state;
    const ifp_setting_row model[] = {{0, "model", "pass_bytes", "1000000000"},
                                     {0, "model", "prompt_token_ops", "1000000000"},
                                     {0, "model", "arithmetic", "int8"}};
    const ifp_speed_row prompts[] = {
        {0, "prefill", "prompt eval", "llama.cpp", 8, 1, 8, .rank = 0},
        {1, "prefill", "prompt eval", "llama.cpp", 6, 3, 2, .rank = 0}};
    SET_ROWS(profile->settings, model);
    SET_ROWS(profile->speeds, prompts);
    const ifp_table *roofline = table("roofline");
    assert_text(roofline, 0, "phase", "prefill (2 requests)");
    assert_number(roofline, 0, "gb_per_s", 2 / 4.0);
    assert_number(roofline, 0, "gop_per_s", 14 / 4.0);
}

static void a_benchmarks_headline_names_its_row(void **state)
{
    (void)state;
    const ifp_speed_row rows[] = {{0, "decode", "tg64", "llama-bench", 64, NAN, 20, .rank = 0},
                                  {1, "decode", "tg8", "llama-bench", 8, NAN, 30, .rank = 0}};
    SET_ROWS(profile->speeds, rows);
    table("run");
    assert_contains(analysis->verdicts[0],
                    "20.0 tokens/s (tg64, one of 2 rows from 20.0 to 30.0).");
}

static void advice_names_only_options_that_the_program_takes(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        {"llama-completion", "llama.cpp", "Generate more tokens: raise -n, and add --ignore-eos."},
        {"llama-completion --ignore-eos", "llama.cpp", "Generate more tokens: raise -n."},
        {"llama-bench", "llama-bench", "Generate more tokens."},
    };
    profile->run.wall_s = 9.9;
    for (size_t i = 0; i < IFP_COUNT(cases); i++) {
        profile->run.command = ROW(processes, ifp_process_row, 1)->command = cases[i][0];
        ROW(processes, ifp_process_row, 1)->name = i < 2 ? "llama-completio" : "llama-bench";
        ROW(speeds, ifp_speed_row, 2)->source = cases[i][1];
        const ifp_table *findings = table("findings");
        assert_text(findings, row_with(findings, "id", "short-run"), "fix", cases[i][2]);
    }
}

static void the_timeline_follows_the_slices(void **state)
{
    (void)state;
    table("run");
    const ifp_table *boxes = chart_of(analysis, "chart_states")->table;
    size_t first = row_with(boxes, "thread", "103");
    assert_number(boxes, first, "start_s", 2);
    assert_number(boxes, first, "useful_pct", 100);
    assert_number(boxes, boxes->row_count - 1, "end_s", 10);
    assert_number(boxes, boxes->row_count - 1, "spin_pct", 100);
}

static void a_program_that_sleeps_has_no_empty_sections(void **state)
{
    (void)state;
    profile->threads.count = profile->processes.count = 1;
    profile->samples.count = profile->slices.count = profile->speeds.count = 0;
    table("run");
    assert_string_equal(analysis->title, "sh");
    assert_int_equal(analysis->verdict_count, 1);
    assert_contains(analysis->verdicts[0], "on a CPU for 2.00 ms");
    for (size_t i = 0; i < analysis->section_count; i++) {
        for (size_t j = 0; j < analysis->sections[i].table_count; j++) {
            const ifp_table *shown = analysis->sections[i].tables[j];
            /* These two say why the machine gave no readings. */
            bool is_reading =
                strcmp(shown->key, "frequency") == 0 || strcmp(shown->key, "energy") == 0;
            if (shown->row_count == 0 && !(is_reading && shown->note))
                fail_msg("%s is empty", shown->key);
        }
    }
}

/* Decode lasts while the two working threads live side by side. */
static void add_hooked_decode(ifp_probe_level level)
{
    profile->run.probes = level;
    ifp_phase_row decode = {0, 1, "decode", 2, 8, 64, 64, .replica = IFP_UNKNOWN};
    SAMPLE_ADD(profile, phases, decode);
}

static void hooks_without_kernels_leave_them_to_samples(void **state)
{
    (void)state;
    add_hooked_decode(IFP_PROBES_GRAPHS);
    const ifp_table *kernels = table("kernels");
    assert_number(kernels, row_with(kernels, "name", "barrier"), "time_s", 2);
    const ifp_table *phases = table_of(analysis, "phases");
    assert_number(phases, 0, "tokens_per_s", 8);
    assert_kind(phases, 0, "coverage_pct", IFP_CELL_UNKNOWN);
    size_t at = 0;
    while (at < analysis->figure_count &&
           strcmp(analysis->figures[at].column.key, "parallel_efficiency_pct") != 0)
        at++;
    assert_true(at < analysis->figure_count);
    assert_near(ifp_cell_number(&analysis->figures[at].value), 75, 1e-9);
}

static void hooks_with_kernels_leave_spin_and_idle_threads_to_samples(void **state)
{
    (void)state;
    add_hooked_decode(IFP_PROBES_OPERATORS);
    for (int64_t member = 0; member < 2; member++) {
        int64_t thread = 1 + 2 * member;
        ifp_worker_row worker = {thread, member, NULL, IFP_UNKNOWN};
        ifp_kernel_row kernel = {.thread = thread,
                                 .kernel = "ffn_up",
                                 .layer = IFP_UNKNOWN,
                                 .calls = 64,
                                 .work_s = member ? 2 : 8,
                                 .wait_s = member ? 6 : 0,
                                 .spin_s = NAN,
                                 .longest_s = 4};
        SAMPLE_ADD(profile, workers, worker);
        SAMPLE_ADD(profile, kernels, kernel);
    }
    /* Hooks also describe kernels that never run, so this does not make it a run on a GPU. */
    ifp_kernel_kind_row unused = {.process = 1, .kernel = "offloaded", .device = IFP_DEVICE_GPU};
    SAMPLE_ADD(profile, kernel_kinds, unused);
    ROW(slices, ifp_slice_row, 13)->spin_s = 1; /* so the second thread spins for 5 s of decode */
    const ifp_table *threads = table("threads");
    assert_number(threads, 3, "spin_s", 4);
    assert_text(threads, 3, "spin_source", "samples");
    assert_contains(table_of(analysis, "activity")->note, "idle helpers: 2 of 4 threads");
    assert_number(table_of(analysis, "efficiency"), 0, "parallel_efficiency_pct", 62.5);
    ROW(threads, ifp_thread_row, 3)->end_s = 10.5; /* decode is then a part of its life */
    const ifp_table *findings = table("findings");
    assert_contains(text_at(findings, row_with(findings, "id", "spin-wait"), "message"),
                    "spun for 31%");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, make_profile, free_profile)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(spin_comes_from_samples),
        TEST(metrics_cover_the_working_threads),
        TEST(threads_that_take_turns_are_no_team),
        TEST(functions_are_summed_and_named),
        TEST(categories_loops_and_modules),
        TEST(narrow_vectors_lead_the_summary),
        TEST(only_narrow_arithmetic_is_a_fault),
        TEST(ggml_functions_become_kernels),
        TEST(names_from_real_builds_find_their_kernels),
        TEST(phases_and_summary_tell_whose_numbers_they_are),
        TEST(a_servers_headline_is_of_all_its_requests),
        TEST(each_request_passes_over_the_model_by_itself),
        TEST(a_benchmarks_headline_names_its_row),
        TEST(advice_names_only_options_that_the_program_takes),
        TEST(hooks_without_kernels_leave_them_to_samples),
        TEST(hooks_with_kernels_leave_spin_and_idle_threads_to_samples),
        TEST(the_timeline_follows_the_slices),
        TEST(a_program_that_sleeps_has_no_empty_sections),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
