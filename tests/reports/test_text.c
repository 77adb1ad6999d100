#include "fixture.h"

#include <locale.h>

static void the_summary_is_as_known(void **state)
{
    (void)state;
    assert_string_equal(render(&known_analysis, IFP_REPORT_SUMMARY),
                        "tiny-model  2 threads\n"
                        "! Synthetic weights.\n"
                        "critical  Two share CPU 0. [shared-cpu]\n"
                        "     fix: Pin them.\n"
                        "\n"
                        "• It is fast.\n"
                        "\n"
                        "Decode  176.5 tokens/s   Spin    unavailable\n"
                        "\n"
                        "Kernels        Time  Share   Traffic~\n"
                        "ffn      250.000 ms  80.0%  41.3 GB/s\n"
                        "注意      62.500 ms  20.0%        n/a\n"
                        "embed      0.002 ms   0.0%\n"
                        "Traffic~ unavailable (n/a): no sizes\n"
                        "~ Modelled, not measured.\n");
}

static void trees_and_records_are_as_known(void **state)
{
    (void)state;
    assert_string_equal(render(&known_analysis, IFP_REPORT_TEXT, .table = "tree"),
                        "Tree\n"
                        "Name           Id  CPUs  On CPU\n"
                        "───────────────────────────────────────────────\n"
                        "host\n"
                        "  process   12345\n"
                        "    thread  12346  2-3   2: 1.500 s, 3: 0.250 s\n"
                        "  other         7\n"
                        "Two are left out.\n");
    assert_string_equal(render(&known_analysis, IFP_REPORT_TEXT, .table = "run"),
                        "Run\n"
                        "Command      a \"b\",c\n"
                        "Wall Time    100.0 ms\n"
                        "Complete     yes\n"
                        "Lost Events  unavailable: no ring\n");
}

static void numbers_get_a_sensible_unit(void **state)
{
    (void)state;
    static const struct {
        ifp_unit unit;
        ifp_cell cell;
        const char *shown;
    } cases[] = {
        {IFP_UNIT_SECONDS, REAL(31.294), "31.29 s"},
        {IFP_UNIT_SECONDS, REAL(0.99999), "1.000 s"},
        {IFP_UNIT_SECONDS, REAL(0.001), "1.000 ms"},
        {IFP_UNIT_SECONDS, REAL(-2.5e-5), "-25.00 µs"},
        {IFP_UNIT_SECONDS, REAL(0), "0 s"},
        {IFP_UNIT_SECONDS, REAL(86400), "86,400 s"},
        {IFP_UNIT_SECONDS, REAL(1e300), "1e+300 s"},
        {IFP_UNIT_BYTES, INTEGER(999), "999 B"},
        {IFP_UNIT_BYTES, REAL(8.54e9), "8.54 GB"},
        {IFP_UNIT_OPS, REAL(2.5e12), "2.50 TOP"},
        {IFP_UNIT_COUNT, INTEGER(1234567), "1,234,567"},
        {IFP_UNIT_ID, INTEGER(1234567), "1234567"},
        {IFP_UNIT_NUMBER, REAL(43.54), "43.5"},
        {IFP_UNIT_PERCENT, REAL(0.01), "<0.1%"},
        {IFP_UNIT_TOKENS_PER_S, REAL(0.44), "0.44 tokens/s"},
    };
    for (size_t i = 0; i < IFP_COUNT(cases); i++) {
        ifp_column columns[] = {{"v", "V", cases[i].unit, 0, ""}};
        ifp_row rows[] = {{0, &cases[i].cell}};
        ifp_table table = {"t", "T", "", IFP_TABLE_RECORD, CONTENT(columns, rows)};
        char expected[64];
        snprintf(expected, sizeof expected, "T\nV  %s\n", cases[i].shown);
        assert_string_equal(render_table(&table, IFP_REPORT_TEXT, 0), expected);
    }
}

static void a_column_of_times_has_one_unit(void **state)
{
    (void)state;
    const ifp_column columns[] = {{"v", "V", IFP_UNIT_SECONDS, 0, ""}};
    const ifp_row rows[] = {ROW(0, REAL(2.1563)), ROW(0, REAL(4e-4)), ROW(0, REAL(1e-9))};
    ifp_table table = {"t", "T", "", IFP_TABLE_ROWS, CONTENT(columns, rows)};
    assert_contains(render_table(&table, IFP_REPORT_TEXT, 0),
                    "\n2,156.30 ms\n    0.40 ms\n   <0.01 ms\n");
}

static void a_wide_table_wraps_its_headers_and_continues_below(void **state)
{
    (void)state;
    const ifp_column columns[] = {
        {"name", "Name", IFP_UNIT_TEXT, 0, ""},
        {"same", "Maximum Time on the Same CPU", IFP_UNIT_SECONDS, 0, ""},
        {"none", "Never Filled", IFP_UNIT_SECONDS, 0, ""},
        {"threads", "Observed Threads", IFP_UNIT_COUNT, 0, ""},
        {"end", "End (before process)", IFP_UNIT_SECONDS, 0, ""},
    };
    const ifp_row rows[] = {
        ROW(0, TEXT("a-long-thread"), REAL(14.31), EMPTY, INTEGER(96), REAL(2))};
    ifp_table table = {"t", "T", "", IFP_TABLE_ROWS, CONTENT(columns, rows)};
    assert_string_equal(render_table(&table, IFP_REPORT_TEXT, 40),
                        "T\n"
                        "                   Maximum\n"
                        "               Time on the  Observed\n"
                        "Name              Same CPU   Threads\n"
                        "────────────────────────────────────\n"
                        "a-long-thread      14.31 s        96\n"
                        "\n"
                        "                    End\n"
                        "                (before\n"
                        "Name           process)\n"
                        "───────────────────────\n"
                        "a-long-thread   2.000 s\n");
}

static void the_full_text_has_everything_once(void **state)
{
    (void)state;
    const char *text = render(&known_analysis, IFP_REPORT_TEXT);
    assert_contains(text, "Spin    unavailable      no probes\n");
    assert_contains(text, "ffn     12,000  250.000 ms");
    assert_contains(text, "\nWork\n──");
    assert_int_equal(count_of(text, "Two share CPU 0."), 1);
    assert_null(strstr(text, "Trouble"));
    assert_null(strstr(text, "Bytes"));
}

static void the_summary_stays_one_screen(void **state)
{
    (void)state;
    enum {
        ROWS = 12288
    };
    static ifp_row rows[ROWS];
    ifp_table table = *ifp_analysis_table(&known_analysis, "kernels");
    for (size_t i = 0; i < ROWS; i++)
        rows[i] = table.rows[i % table.row_count];
    table.rows = rows;
    table.row_count = ROWS;
    ifp_analysis analysis = known_analysis;
    analysis.brief = (const ifp_table *const[]){&table, &table, &table};
    analysis.brief_count = 3;
    const char *text = render(&analysis, IFP_REPORT_SUMMARY);
    assert_int_equal(count_of(text, "\n"), 30);
    assert_int_equal(count_of(text, "… and 12283 more."), 3);
}

static void long_text_keeps_to_the_terminal(void **state)
{
    (void)state;
    static char words[100000];
    for (size_t i = 0; i + 1 < sizeof words; i++)
        words[i] = i % 150 == 7 ? ' ' : 'w';
    for (unsigned columns = 40; columns <= 160; columns += 60) {
        const char *text = render(analysis_of_text(words), IFP_REPORT_SUMMARY, .columns = columns);
        assert_fits(text, columns);
        assert_in_range(count_of(text, "\n"), 10, 30);
        assert_fits(render(analysis_of_text(words), IFP_REPORT_TEXT, "kernels", columns), columns);
    }
}

static void colour_comes_only_when_asked_for(void **state)
{
    (void)state;
    assert_printable(render(&known_analysis, IFP_REPORT_TEXT), "\n");
    assert_contains(render(&known_analysis, IFP_REPORT_SUMMARY, .colour = true),
                    "\033[33mSynthetic weights.\033[0m\n");
}

static void the_callers_locale_is_left_as_it_was(void **state)
{
    (void)state;
    render(&known_analysis, IFP_REPORT_SUMMARY);
    assert_ptr_equal(uselocale((locale_t)0), LC_GLOBAL_LOCALE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_summary_is_as_known),
        cmocka_unit_test(trees_and_records_are_as_known),
        cmocka_unit_test(numbers_get_a_sensible_unit),
        cmocka_unit_test(a_column_of_times_has_one_unit),
        cmocka_unit_test(a_wide_table_wraps_its_headers_and_continues_below),
        cmocka_unit_test(the_full_text_has_everything_once),
        cmocka_unit_test(the_summary_stays_one_screen),
        cmocka_unit_test(long_text_keeps_to_the_terminal),
        cmocka_unit_test(colour_comes_only_when_asked_for),
        cmocka_unit_test(the_callers_locale_is_left_as_it_was),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
