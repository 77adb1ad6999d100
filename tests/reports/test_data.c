/* JSON and CSV. */
#include "fixture.h"

#include <jansson.h>

static void assert_json(const char *report, const char *key, const char *expected)
{
    json_error_t error;
    json_t *root = json_loads(report, JSON_REJECT_DUPLICATES, &error);
    require(root, "%s", error.text);
    char *text = json_dumps(json_object_get(root, key),
                            JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
    require(text, "there is no key %s", key);
    for (char *quote = text; (quote = strchr(quote, '"'));)
        *quote = '\'';
    assert_string_equal(text, expected);
    free(text);
    json_decref(root);
}

static void json_has_every_table_in_its_shape(void **state)
{
    (void)state;
    const char *report = render(&known_analysis, IFP_REPORT_JSON);
    assert_json(report, "title", "'tiny-model'");
    assert_json(report, "notices", "['Synthetic weights.']");
    assert_json(report, "verdicts", "['It is fast.']");
    assert_json(report, "run",
                "{'command':'a \\'b\\',c','wall_s':0.1,'complete':true,'lost':null}");
    assert_json(report, "tokens",
                "[{'token':1,'time_s':0.004},{'token':2,'time_s':0.008},"
                "{'token':3,'time_s':null},{'token':4,'time_s':0.005}]");
    assert_json(report, "tree",
                "[{'name':'host','tid':null,'cpus':null,'cpu_s':null,'children':["
                "{'name':'process','tid':12345,'cpus':null,'cpu_s':null,'children':["
                "{'name':'thread','tid':12346,'cpus':[2,3],'cpu_s':{'2':1.5,'3':0.25},"
                "'children':[]}]},"
                "{'name':'other','tid':7,'cpus':null,'cpu_s':null,'children':[]}]}]");
    assert_json(report, "notes", "{'tree':'Two are left out.'}");
    assert_json(report, "unavailable",
                "[{'table':'run','column':'lost','reason':'no ring'},"
                "{'table':'kernels','column':'rate','reason':'no sizes'},"
                "{'table':'tokens','column':'time_s','reason':'lost'}]");
}

static void json_of_one_table_has_no_other(void **state)
{
    (void)state;
    const char *report = render(&known_analysis, IFP_REPORT_JSON, .table = "run");
    assert_json(report, "unavailable", "[{'table':'run','column':'lost','reason':'no ring'}]");
    assert_null(strstr(report, "kernels"));
}

static void csv_of_one_table_is_plain(void **state)
{
    (void)state;
    assert_string_equal(render(&known_analysis, IFP_REPORT_CSV, .table = "kernels"),
                        "name,calls,time_s,share_pct,rate,bytes\r\n"
                        "ffn,12000,0.25,80,41.26,7\r\n"
                        "注意,30,0.0625,20,,-8\r\n"
                        "embed,0,2e-06,0,,\r\n");
    assert_string_equal(render(&known_analysis, IFP_REPORT_CSV, .table = "tree"),
                        "depth,name,tid,cpus,cpu_s\r\n"
                        "0,host,,,\r\n"
                        "1,process,12345,,\r\n"
                        "2,thread,12346,2-3,2=1.5 3=0.25\r\n"
                        "1,other,7,,\r\n");
}

static void csv_of_everything_is_in_long_form(void **state)
{
    (void)state;
    static const char start[] = "table,row,depth,column,value,unit,note\r\n"
                                "report,0,0,title,tiny-model,,\r\n"
                                "report,0,0,notice,Synthetic weights.,,\r\n"
                                "report,0,0,verdict,It is fast.,,\r\n"
                                "run,0,0,command,\"a \"\"b\"\",c\",,\r\n"
                                "run,0,0,wall_s,0.1,s,\r\n"
                                "run,0,0,complete,true,,\r\n"
                                "run,0,0,lost,,,no ring\r\n";
    const char *report = render(&known_analysis, IFP_REPORT_CSV);
    assert_memory_equal(report, start, sizeof start - 1);
    assert_contains(report, "\r\nkernels,0,0,rate,41.26,GB/s,modelled\r\n");
    assert_contains(report, "\r\ntree,2,2,tid,12346,,\r\n");
    assert_contains(report, "\r\nnotes,0,0,tree,Two are left out.,,\r\n");
}

static void csv_neutralises_formulas(void **state)
{
    (void)state;
    const ifp_column columns[] = {{"v", "V", IFP_UNIT_TEXT, 0, ""}};
    const ifp_row rows[] = {ROW(0, TEXT("=1+1")),  ROW(0, TEXT("+1")),   ROW(0, TEXT("-t 2")),
                            ROW(0, TEXT("@A1")),   ROW(0, TEXT(" =A1")), ROW(0, TEXT("\t=A1")),
                            ROW(0, TEXT("a;=A1")), ROW(0, TEXT("a=1")),  ROW(0, REAL(-1.5))};
    ifp_table table = {"t", "T", "", IFP_TABLE_ROWS, CONTENT(columns, rows)};
    assert_string_equal(render_table(&table, IFP_REPORT_CSV, 0),
                        "v\r\n'=1+1\r\n'+1\r\n'-t 2\r\n'@A1\r\n' =A1\r\n\"'\t=A1\"\r\n"
                        "\"a;=A1\"\r\na=1\r\n-1.5\r\n");
}

static void bad_options_are_usage_errors_that_write_nothing(void **state)
{
    (void)state;
    FILE *stream = fopen(test_path("report"), "w");
    require(stream, "cannot write a scratch file");
    ifp_report_options options = {.format = IFP_REPORT_CSV, .table = "kernel"};
    assert_fails(ifp_report_write(&known_analysis, &options, stream, &test_error), IFP_ERR_USAGE,
                 "no table 'kernel'; the tables are: run, kernels, tree, tokens, findings");
    options = (ifp_report_options){.format = IFP_REPORT_HTML, .table = "run"};
    assert_fails(ifp_report_write(&known_analysis, &options, stream, &test_error), IFP_ERR_USAGE,
                 "only as text, JSON or CSV");
    options = (ifp_report_options){.format = IFP_REPORT_FRAME + 1};
    assert_fails(ifp_report_write(&known_analysis, &options, stream, &test_error), IFP_ERR_USAGE,
                 "wrong format");
    assert_int_equal(ftell(stream), 0);
    fclose(stream);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(json_has_every_table_in_its_shape),
        cmocka_unit_test(json_of_one_table_has_no_other),
        cmocka_unit_test(csv_of_one_table_is_plain),
        cmocka_unit_test(csv_of_everything_is_in_long_form),
        cmocka_unit_test(csv_neutralises_formulas),
        cmocka_unit_test(bad_options_are_usage_errors_that_write_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
