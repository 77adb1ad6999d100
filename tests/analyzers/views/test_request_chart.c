/* The stages into which a request's bar is split. */
#include "made_run.h"

static void add_request(double start_s, double queue_s, double ttft_s, double e2e_s,
                        const char *error)
{
    ifp_request_row row = {.id = (int64_t)profile->requests.count,
                           .start_s = start_s,
                           .queue_s = queue_s,
                           .ttft_s = ttft_s,
                           .e2e_s = e2e_s,
                           .output_tokens = 2,
                           .error = error};
    SAMPLE_ADD(profile, requests, row);
}

static void a_bar_s_stages_add_up_to_its_length(void **state)
{
    (void)state;
    begin("solver");
    add_threads(1, "0", 0);
    add_slice(0, 10, 10, 0);
    add_request(1, 1, 3, 7, NULL);
    add_request(2, NAN, 1, 4, NULL);
    add_request(3, NAN, 1, 2, "the stream broke");
    add_request(4, NAN, NAN, 5, NULL);
    ifp_analysis *analysis = analyze(profile);
    const ifp_chart *chart = chart_of(analysis, "chart_requests");
    static const char *const keys[] = {"queue_s", "prefill_s", "decode_s", "failed_s", "end_s"};
    static const double expected[][5] = {
        {1, 2, 4, 0, 8}, {0, 1, 3, 0, 6}, {0, 0, 0, 2, 5}, {0, 5, 0, 0, 9}};
    for (size_t row = 0; row < IFP_COUNT(expected); row++)
        for (size_t i = 0; i < IFP_COUNT(keys); i++)
            assert_number(chart->table, row, keys[i], expected[row][i]);
    assert_ptr_equal(chart_of(analysis, "chart_states"), chart + 1);
    ifp_analysis_free(analysis);
}

static void of_many_requests_the_slowest_is_drawn(void **state)
{
    (void)state;
    begin("solver");
    add_threads(1, "0", 0);
    for (int i = 0; i < 3000; i++)
        add_request(i / 1000.0, 0, 0.1, i == 1234 ? 5 : 0.2, NULL);
    ifp_analysis *analysis = analyze(profile);
    const ifp_table *bars = chart_of(analysis, "chart_requests")->table;
    assert_contains(bars->note, "2000 of the 3000");
    assert_number(bars, row_with(bars, "request", "Request 1234: 0 tokens in, 2 out"), "decode_s",
                  4.9);
    ifp_analysis_free(analysis);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(a_bar_s_stages_add_up_to_its_length, clean_up),
        cmocka_unit_test_teardown(of_many_requests_the_slowest_is_drawn, clean_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
