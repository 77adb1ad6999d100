/* Users' text stays text in every format. */
#include "fixture.h"

#include <jansson.h>

#define HOSTILE "=`id`\"'</script><x>&\n\033[2J\xff\xc2\x9b\xe2\x80\xae@0@%s$,\xe2\x82"

static void terminals_get_no_control_character(void **state)
{
    (void)state;
    for (int format = IFP_REPORT_SUMMARY; format <= IFP_REPORT_TEXT; format++) {
        const char *text = render(analysis_of_text(HOSTILE), format);
        assert_printable(text, "\n");
        assert_contains(text,
                        "! =`id`\"'</script><x>&\\n\\x1b[2J\\xff\\u009b\\u202e@0@%s$,\\xe2\\x82\n");
    }
}

static void json_keeps_all_that_is_utf8(void **state)
{
    (void)state;
    const char *report = render(analysis_of_text(HOSTILE), IFP_REPORT_JSON);
    assert_printable(report, "\n");
    json_t *root = json_loads(report, 0, NULL);
    const char *command;
    assert_int_equal(json_unpack(root, "{s:{s:s}}", "run", "command", &command), 0);
    assert_string_equal(command, "=`id`\"'</script><x>&\n\033[2J�\xc2\x9b\xe2\x80\xae@0@%s$,��");
    json_decref(root);
}

static void csv_stays_rectangular(void **state)
{
    (void)state;
    const char *report = render(analysis_of_text(HOSTILE), IFP_REPORT_CSV);
    assert_printable(report, "\r\n");
    assert_contains(report, "run,0,0,command,\"'=`id`\"\"'</script><x>&\n\\x1b[2J\\xff");
    size_t commas = 0;
    for (bool quoted = false; *report; report++) {
        quoted ^= *report == '"';
        commas += !quoted && *report == ',';
        if (!quoted && *report == '\n') {
            assert_int_equal(commas, 6);
            commas = 0;
        }
    }
}

static void html_gains_no_markup(void **state)
{
    (void)state;
    static const char *const syntax[] = {"<", ">", "\"", "'", "</script>"};
    size_t counts[IFP_COUNT(syntax)];
    const char *html =
        render(analysis_of_text("harmless words, as long as the others"), IFP_REPORT_HTML);
    for (size_t i = 0; i < IFP_COUNT(syntax); i++)
        counts[i] = count_of(html, syntax[i]);
    html = render(analysis_of_text(HOSTILE), IFP_REPORT_HTML);
    assert_printable(html, "\n\t");
    for (size_t i = 0; i < IFP_COUNT(syntax); i++)
        assert_int_equal(count_of(html, syntax[i]), counts[i]);
    assert_contains(html, "<h1>=`id`&quot;&#39;&lt;/script&gt;&lt;x&gt;&amp;\\n\\x1b[2J\\xff");
}

static void labels_in_plots_stay_text(void **state)
{
    (void)state;
    need_gnuplot();
    const char *html = render(analysis_of_text("`id`'\"<&\n@0@%d rgb("), IFP_REPORT_HTML);
    assert_int_equal(count_of(html, "<svg"), 8);
    assert_int_equal(count_of(html, ">`id`&#39;&quot;&lt;&amp;\\n@0@%d rgb(</text>"), 2);
}

static void empty_and_missing_text_is_harmless(void **state)
{
    (void)state;
    for (int format = IFP_REPORT_SUMMARY; format <= IFP_REPORT_CSV; format++) {
        assert_printable(render(analysis_of_text(""), format), "\r\n\t");
        assert_null(strstr(render(analysis_of_text(NULL), format), "(null)\n"));
        assert_printable(render(&(ifp_analysis){0}, format), "\r\n\t");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(terminals_get_no_control_character),
        cmocka_unit_test(json_keeps_all_that_is_utf8),
        cmocka_unit_test(csv_stays_rectangular),
        cmocka_unit_test(html_gains_no_markup),
        cmocka_unit_test(labels_in_plots_stay_text),
        cmocka_unit_test(empty_and_missing_text_is_harmless),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
