/* The page, its plots, and the gnuplot behind them. */
#include "fixture.h"

#include "plots/gnuplot.h"

#include <sys/stat.h>

static void the_answer_comes_first(void **state)
{
    (void)state;
    static const char *const in_order[] = {
        "<h1>tiny-model</h1>",
        ">Synthetic weights.</p>",
        "data-severity=\"critical\"",
        "<li>It is fast.</li>",
        "176.5<small>tokens/s</small></dd><dd>3 tokens</dd>",
        "unavailable</span></dd><dd>no probes</dd>",
        "<section id=\"machine\">",
        "<section id=\"section-work\">",
    };
    const char *html = render(&known_analysis, IFP_REPORT_HTML);
    assert_int_equal(count_of(html, "Two share CPU 0."), 1);
    for (size_t i = 0; i < IFP_COUNT(in_order); i++) {
        assert_contains(html, in_order[i]);
        html = strstr(html, in_order[i]);
    }
}

static void the_page_refers_to_nothing_outside(void **state)
{
    (void)state;
    const char *html = render(&known_analysis, IFP_REPORT_HTML);
    assert_contains(html, "default-src 'none'");
    assert_int_equal(count_of(html, "src=") + count_of(html, "url(") + count_of(html, "@import"),
                     count_of(html, "url(#"));
    assert_int_equal(count_of(html, "href="), count_of(html, "href=\"#") +
                                                  count_of(html, "href='#") +
                                                  count_of(html, "href=\"data:"));
}

static void tables_carry_help_values_and_depth(void **state)
{
    (void)state;
    const char *html = render(&known_analysis, IFP_REPORT_HTML);
    assert_contains(html, "tabindex=\"0\" title=\"Bytes by time. ~ Modelled, not measured.\">"
                          "Traffic~<");
    assert_contains(html, "data-v=\"2e-06\">0.002<small>ms</small>");
    assert_contains(html, "data-v=\"80\"><i style=\"--fill:80.0%\"></i>80.0<small>%</small>");
    assert_contains(html, "title=\"Unavailable: no sizes\">n/a<");
    assert_contains(html, "<tr style=\"--depth:2\"><td class=\"text\"><div>thread<");
}

static void the_machine_shows_use_and_what_was_not_allowed(void **state)
{
    (void)state;
    const char *html = render(&known_analysis, IFP_REPORT_HTML);
    assert_contains(html, "<p>Socket 0</p><div><div class=\"part\" data-kind=\"core\">");
    assert_contains(
        html,
        "--busy:0.75;--spin:0.25\"><b>CPU 0</b><em>useful 50%, spin 25%</em><span>T0, T1</span>");
    assert_contains(html, "class=\"cpu crowded\" title=\"CPU 0: useful 50%, spin 25%. Threads "
                          "waited for it for 20.0% of the run.");
    assert_contains(html, "class=\"cpu barred\" title=\"CPU 1: useful 0%, spin 0%. Not allowed");
}

static void plots_are_themed_and_have_their_own_ids(void **state)
{
    (void)state;
    need_gnuplot();
    const char *html = render(&known_analysis, IFP_REPORT_HTML);
    assert_int_equal(count_of(html, "<svg"), 4); /* each also for a phone */
    assert_int_equal(count_of(html, "<polygon"), 6);
    assert_contains(html, ">注意</text>");
    assert_contains(html, ">Latency (ms)<");
    assert_contains(html, "stroke='var(--series-0)'");
    assert_null(strstr(strstr(html, "<svg"), "rgb("));
    for (const char *id = html; (id = strstr(id, " id=")); id++) {
        char attribute[80];
        snprintf(attribute, sizeof attribute, "%.*s", (int)strcspn(id + 5, "'\"") + 6, id);
        require(count_of(html, attribute) == 1, "%s is not unique", attribute);
    }
}

static void a_timeline_colours_the_longest_kernel_first(void **state)
{
    (void)state;
    need_gnuplot();
    const ifp_column columns[] = {{"from", "From", IFP_UNIT_SECONDS, 0, ""},
                                  {"to", "To", IFP_UNIT_SECONDS, 0, ""},
                                  {"lane", "Thread", IFP_UNIT_TEXT, 0, ""},
                                  {"what", "What", IFP_UNIT_TEXT, 0, ""}};
    const ifp_row rows[] = {ROW(0, REAL(0), REAL(1), TEXT("T10"), TEXT("short")),
                            ROW(0, REAL(1), REAL(9), TEXT("T10"), TEXT(IFP_TIMELINE_WAITING)),
                            ROW(0, REAL(0), REAL(4), TEXT("T9"), TEXT("long"))};
    ifp_table table = {"t", "T", "", IFP_TABLE_ROWS, CONTENT(columns, rows)};
    ifp_chart chart = {
        "C", "", IFP_CHART_TIMELINE, &table, "from", {"to", "lane", "what"}, .y_title = NULL};
    ifp_section section = {"s", "S", .charts = &chart, .chart_count = 1};
    ifp_analysis analysis = {.sections = &section, .section_count = 1};
    const char *html = render(&analysis, IFP_REPORT_HTML);
    assert_contains(html, "var(--series-0)\"></i>long<");
    assert_contains(html, "var(--series-1)\"></i>short<");
    assert_int_equal(count_of(html, "'var(--waiting)'"), 2);
    assert_contains(html, ">T9<");
    assert_contains(strstr(html, ">T9<"), ">T10<");

    /* Unless the chart before it gave the kernels their colours. */
    const ifp_column kernels[] = {{"a", "short", IFP_UNIT_SECONDS, 0, ""},
                                  {"b", "long", IFP_UNIT_SECONDS, 0, ""}};
    const ifp_row layers[] = {ROW(0, REAL(1), REAL(4))};
    ifp_table by_layer = {"l", "L", "", IFP_TABLE_ROWS, CONTENT(kernels, layers)};
    ifp_chart both[] = {
        {"B", "", IFP_CHART_STACKED_BARS, &by_layer, "a", {"a", "b"}, .y_title = NULL}, chart};
    section = (ifp_section){"s", "S", .charts = both, .chart_count = 2};
    assert_int_equal(count_of(render(&analysis, IFP_REPORT_HTML), "var(--series-0)\"></i>short<"),
                     2);
}

static const char *page_of(const ifp_chart *charts, size_t count)
{
    ifp_section section = {"s", "S", .charts = charts, .chart_count = count};
    ifp_analysis analysis = {.sections = &section, .section_count = 1};
    return render(&analysis, IFP_REPORT_HTML);
}

static void bars_take_the_first_free_lane_on_the_axis_of_the_states(void **state)
{
    (void)state;
    const ifp_column columns[] = {{"from", "From", IFP_UNIT_SECONDS, 0, ""},
                                  {"to", "To", IFP_UNIT_SECONDS, 0, ""},
                                  {"name", "Name", IFP_UNIT_TEXT, 0, ""},
                                  {"a", "Queued", IFP_UNIT_SECONDS, 0, ""},
                                  {"b", "Decoding", IFP_UNIT_SECONDS, 0, ""}};
    const ifp_row bars[] = {ROW(0, REAL(101), REAL(104), TEXT("first"), REAL(1), REAL(2)),
                            ROW(0, REAL(102), REAL(103), TEXT("second"), REAL(0), REAL(1)),
                            ROW(0, REAL(105), REAL(106), TEXT("third"), REAL(0), REAL(1))};
    const ifp_row threads[] = {ROW(0, REAL(100), REAL(110), TEXT("T0"), REAL(50), REAL(50))};
    ifp_table above = {"a", "A", "", IFP_TABLE_ROWS, CONTENT(columns, bars)};
    ifp_table below = {"b", "B", "", IFP_TABLE_ROWS, CONTENT(columns, threads)};
    const ifp_chart charts[] = {
        {"A", "", IFP_CHART_STAGES, &above, "from", {"to", "name", "a", "b"}, .y_title = ""},
        {"B", "", IFP_CHART_STATES, &below, "from", {"to", "name", "a", "b"}, .y_title = ""},
    };
    const char *html = page_of(charts, 2); /* 100 pixels a second */
    assert_contains(html, "<title>first\nQueued: 1.000 s\nDecoding: 2.000 s</title>");
    assert_contains(html, "M100.0 7h100.0v");
    assert_contains(html, "M200.0 7h199.0v");
    assert_contains(html, "M200.0 31h99.0v");
    assert_contains(html, "M500.0 7h99.0v");
    assert_int_equal(count_of(html, "x=\"500.0\""), 2);
    assert_contains(html, ">105</text>");
}

static void marks_get_a_series_for_each_cause(void **state)
{
    (void)state;
    need_gnuplot();
    const ifp_column columns[] = {{"x", "X", IFP_UNIT_ID, 0, ""},
                                  {"y", "Time", IFP_UNIT_SECONDS, 0, ""},
                                  {"cause", "Cause", IFP_UNIT_TEXT, 0, ""}};
    const ifp_row points[] = {ROW(0, REAL(0), REAL(1), EMPTY), ROW(0, REAL(9), REAL(1), EMPTY)};
    const ifp_row marked[] = {ROW(0, REAL(2), REAL(50), TEXT("throttled")),
                              ROW(0, REAL(3), REAL(5), TEXT("unknown")),
                              ROW(0, REAL(4), REAL(5), TEXT("throttled"))};
    ifp_table line = {"l", "L", "", IFP_TABLE_ROWS, CONTENT(columns, points)};
    ifp_table marks = {"m", "M", "", IFP_TABLE_ROWS, CONTENT(columns, marked)};
    const char *html =
        page_of(&(ifp_chart){"L", "", IFP_CHART_LINES, &line, "x", {"y"}, "", &marks}, 1);
    assert_contains(html, "var(--series-1)\"></i>throttled<");
    assert_contains(html, "var(--series-2)\"></i>unknown<");
    assert_int_equal(count_of(html, "'var(--series-1)'"), 2 * count_of(html, "'var(--series-2)'"));
    assert_contains(html, "50</t");
}

static void the_terminal_gets_lines_but_not_bars(void **state)
{
    (void)state;
    need_gnuplot();
    const char *text = render(&known_analysis, IFP_REPORT_TEXT, .columns = 72);
    assert_contains(text, "Latency (ms) by Token.");
    assert_int_equal(count_of(text, "*"), 3);
    assert_null(strstr(text, "Time by kernel"));
    assert_fits(text, 72);
}

static int save_path(void **state)
{
    const char *path = getenv("PATH");
    *state = strdup(path ? path : "/usr/bin:/bin");
    return *state ? 0 : -1;
}

static int restore_path(void **state)
{
    int result = setenv("PATH", *state, 1);
    free(*state);
    return result;
}

static void stand_in_for_gnuplot(const char *shell_commands)
{
    char script[512];
    snprintf(script, sizeof script, "#!/bin/sh\n%s\n", shell_commands);
    assert_int_equal(chmod(test_write_text("bin/gnuplot", script), 0700), 0);
    setenv("PATH", test_path("bin"), 1);
}

static void without_gnuplot_the_report_says_so_and_shows_the_tables(void **state)
{
    (void)state;
    setenv("PATH", test_path("nowhere"), 1);
    const char *html = render(&known_analysis, IFP_REPORT_HTML);
    assert_int_equal(count_of(html, "Not drawn: gnuplot is not installed"), 2);
    assert_int_equal(count_of(html, "<h3>Kernels</h3>"), 1);
    assert_int_equal(count_of(html, "<h3>Tokens</h3>"), 1);
    assert_contains(render(&known_analysis, IFP_REPORT_TEXT), "gnuplot is not installed");
}

static void a_failing_gnuplot_is_reported(void **state)
{
    (void)state;
    stand_in_for_gnuplot("echo '<svg></svg>'; exit 3");
    const char *html = render(&known_analysis, IFP_REPORT_HTML);
    assert_contains(html, "Not drawn: gnuplot failed with status 3.");
    assert_null(strstr(html, "<svg"));
    stand_in_for_gnuplot("echo '<svg cut short'");
    assert_contains(render(&known_analysis, IFP_REPORT_HTML), "gnuplot printed no picture");
}

static void gnuplot_is_given_no_words_and_no_environment(void **state)
{
    (void)state;
    char commands[400];
    snprintf(commands, sizeof commands, "{ echo \"$*\"; env; cat; } >> '%s'", test_path("given"));
    stand_in_for_gnuplot(commands);
    setenv("GNUPLOT_LIB", "canary", 1);
    render(analysis_of_text("canary"), IFP_REPORT_HTML);
    unsetenv("GNUPLOT_LIB");
    ifp_text given = {0};
    assert_ok(ifp_file_read(test_path("given"), 1 << 20, &given, &test_error));
    assert_int_equal(count_of(given.data, "--default-settings\n"), 3);
    assert_int_equal(count_of(given.data, "\nplot "), 6);
    assert_null(strstr(given.data, "canary"));
    ifp_text_release(&given);
}

static void assert_times_out(const char *shell_commands)
{
    static char unread_script[1 << 20];
    memset(unread_script, '\n', sizeof unread_script - 1);
    stand_in_for_gnuplot(shell_commands);
    ifp_text output = {0};
    assert_fails(ifp_gnuplot_run(unread_script, 100, &output, &test_error), IFP_ERR_LIMIT,
                 "did not finish within 0.1 s");
    ifp_text_release(&output);
}

static void a_gnuplot_that_hangs_is_stopped(void **state)
{
    (void)state;
    assert_times_out("exec sleep 600");
    assert_times_out("exec sleep 600 <&- >&-");
}

#define path_test(name) cmocka_unit_test_setup_teardown(name, save_path, restore_path)

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_answer_comes_first),
        cmocka_unit_test(the_page_refers_to_nothing_outside),
        cmocka_unit_test(tables_carry_help_values_and_depth),
        cmocka_unit_test(the_machine_shows_use_and_what_was_not_allowed),
        cmocka_unit_test(plots_are_themed_and_have_their_own_ids),
        cmocka_unit_test(a_timeline_colours_the_longest_kernel_first),
        cmocka_unit_test(bars_take_the_first_free_lane_on_the_axis_of_the_states),
        cmocka_unit_test(marks_get_a_series_for_each_cause),
        cmocka_unit_test(the_terminal_gets_lines_but_not_bars),
        path_test(without_gnuplot_the_report_says_so_and_shows_the_tables),
        path_test(a_failing_gnuplot_is_reported),
        path_test(gnuplot_is_given_no_words_and_no_environment),
        path_test(a_gnuplot_that_hangs_is_stopped),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
