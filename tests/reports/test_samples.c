/* The analyses of simulated runs, in every format. */
#include "fixture.h"

#include <inferprof/analyze.h>
#include <jansson.h>
#include <sample_profiles.h>

static void check_json(const ifp_analysis *analysis, size_t threads)
{
    json_error_t error;
    json_t *root = json_loads(render(analysis, IFP_REPORT_JSON), 0, &error);
    require(root, "%s", error.text);
    /* Six keys are the report's own: a table that took one would be lost. */
    assert_int_equal(json_object_size(root), analysis->table_count + 6);
    assert_int_equal(json_array_size(json_object_get(root, "threads")), threads);
    json_decref(root);
}

static void check_html(const ifp_analysis *analysis)
{
    size_t charts = 0;
    for (size_t i = 0; i < analysis->section_count; i++)
        charts += analysis->sections[i].chart_count;
    size_t cpus = 0;
    for (size_t row = 0; row < analysis->machine->row_count; row++)
        cpus += strcmp(ifp_table_cell(analysis->machine, row, "kind")->text, "cpu") == 0;
    const char *html = render(analysis, IFP_REPORT_HTML);
    assert_int_equal(count_of(html, "class=\"plot\"") + count_of(html, "class=\"flame\"") +
                         count_of(html, "gnuplot is not installed"),
                     charts);
    assert_int_equal(count_of(html, "<div class=\"cpu"), cpus);
    assert_int_equal(count_of(html, "<div"), count_of(html, "</div>"));
    require(!strstr(html, "title=\"\""), "a column has no help");
}

static void check_sample(sample_options options)
{
    ifp_profile *profile = sample_profile(options);
    ifp_analysis *analysis;
    assert_ok(ifp_analyze(as_loaded(profile), &analysis, &test_error));
    size_t threads = options.threads * (options.nodes ? options.nodes : 1);

    for (unsigned columns = 80; columns <= 100; columns += 20) {
        const char *summary = render(analysis, IFP_REPORT_SUMMARY, .columns = columns);
        assert_in_range(count_of(summary, "\n"), 10, 30);
        assert_fits(summary, columns);
    }
    const char *text = render(analysis, IFP_REPORT_TEXT);
    assert_fits(text, 100);
    assert_printable(text, "\n");
    assert_null(strstr(text, "\\x"));
    assert_int_equal(count_of(render(analysis, IFP_REPORT_CSV, "threads"), "\r\n"), threads + 1);
    check_json(analysis, threads);
    check_html(analysis);
    ifp_analysis_free(analysis);
    ifp_profile_free(profile);
}

static void two_threads(void **state)
{
    (void)state;
    check_sample((sample_options){.threads = 2});
}

static void ninety_six_threads(void **state)
{
    (void)state;
    check_sample((sample_options){.threads = 96, .synthetic = true});
}

static void several_nodes_without_probes(void **state)
{
    (void)state;
    check_sample((sample_options){.threads = 8, .nodes = 3, .probes_off = true});
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(two_threads),
        cmocka_unit_test(ninety_six_threads),
        cmocka_unit_test(several_nodes_without_probes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
