#include "fixture.h"

static const ifp_column run_columns[] = {
    {"command", "Command", IFP_UNIT_TEXT, IFP_COLUMN_CODE, "What ran."},
    {"wall_s", "Wall Time", IFP_UNIT_SECONDS, 0, "Start to end."},
    {"complete", "Complete", IFP_UNIT_TEXT, 0, "Whether it ended."},
    {"lost", "Lost Events", IFP_UNIT_COUNT, 0, "Dropped records."},
};
static const ifp_row run_rows[] = {
    ROW(0, TEXT("a \"b\",c"), REAL(0.1), FLAG(1), UNKNOWN("no ring"))};
static const ifp_table run = {"run", "Run", "The run.", IFP_TABLE_RECORD,
                              CONTENT(run_columns, run_rows)};

static const ifp_column kernel_columns[] = {
    {"name", "Kernel", IFP_UNIT_TEXT, 0, "Its name."},
    {"calls", "Calls", IFP_UNIT_COUNT, IFP_COLUMN_DETAIL, "How often."},
    {"time_s", "Time", IFP_UNIT_SECONDS, 0, "How long."},
    {"share_pct", "Share", IFP_UNIT_PERCENT, IFP_COLUMN_BAR, "Of the phase."},
    {"rate", "Traffic", IFP_UNIT_GB_PER_S, IFP_COLUMN_MODELLED, "Bytes by time."},
    {"bytes", "Bytes", IFP_UNIT_BYTES, IFP_COLUMN_DATA_ONLY, "Bytes moved."},
};
static const ifp_row kernel_rows[] = {
    ROW(0, TEXT("ffn"), INTEGER(12000), REAL(0.25), REAL(80), REAL(41.26), INTEGER(7)),
    ROW(0, TEXT("注意"), INTEGER(30), REAL(0.0625), REAL(20), UNKNOWN("no sizes"), INTEGER(-8)),
    ROW(0, TEXT("embed"), INTEGER(0), REAL(2e-6), REAL(0), EMPTY, EMPTY),
};
static const ifp_table kernels = {"kernels", "Kernels", "By kernel.", IFP_TABLE_ROWS,
                                  CONTENT(kernel_columns, kernel_rows)};

static const ifp_column tree_columns[] = {
    {"name", "Name", IFP_UNIT_TEXT, 0, "Its name."},
    {"tid", "Id", IFP_UNIT_ID, 0, "Its number."},
    {"cpus", "CPUs", IFP_UNIT_TEXT, 0, "Where it may run."},
    {"cpu_s", "On CPU", IFP_UNIT_SECONDS, 0, "Where it ran."},
};
static const unsigned cpus[] = {2, 3};
static const double cpu_seconds[] = {1.5, 0.25};
static const ifp_row tree_rows[] = {
    ROW(0, TEXT("host"), EMPTY, EMPTY, EMPTY),
    ROW(1, TEXT("process"), INTEGER(12345), EMPTY, EMPTY),
    ROW(2, TEXT("thread"), INTEGER(12346), {IFP_CELL_CPUS, 2, .text = "2-3", .cpus = cpus},
        {IFP_CELL_PER_CPU, 2, .cpus = cpus, .values = cpu_seconds}),
    ROW(1, TEXT("other"), INTEGER(7), EMPTY, EMPTY),
};
static const ifp_table tree = {"tree",
                               "Tree",
                               "By owner.",
                               IFP_TABLE_TREE,
                               CONTENT(tree_columns, tree_rows),
                               .note = "Two are left out."};

static const ifp_column token_columns[] = {
    {"token", "Token", IFP_UNIT_ID, 0, "Its place."},
    {"time_s", "Latency", IFP_UNIT_SECONDS, 0, "How long."},
};
static const ifp_row token_rows[] = {
    ROW(0, INTEGER(1), REAL(0.004)), ROW(0, INTEGER(2), REAL(0.008)),
    ROW(0, INTEGER(3), UNKNOWN("lost")), ROW(0, INTEGER(4), REAL(0.005))};
static const ifp_table tokens = {"tokens", "Tokens", "By token.", IFP_TABLE_ROWS,
                                 CONTENT(token_columns, token_rows)};

static const ifp_column finding_columns[] = {
    {"id", "Id", IFP_UNIT_TEXT, 0, "Its name."},
    {"severity", "Severity", IFP_UNIT_TEXT, 0, "How bad."},
    {"message", "Message", IFP_UNIT_TEXT, 0, "What was seen."},
    {"fix", "Fix", IFP_UNIT_TEXT, 0, "What to do."},
};
static const ifp_row finding_rows[] = {
    ROW(0, TEXT("shared-cpu"), TEXT("critical"), TEXT("Two share CPU 0."), TEXT("Pin them."))};
static const ifp_table findings = {"findings", "Findings", "Trouble.", IFP_TABLE_ROWS,
                                   CONTENT(finding_columns, finding_rows)};

static const ifp_column machine_columns[] = {
    {"kind", "Kind", IFP_UNIT_TEXT, 0, ""},
    {"label", "Label", IFP_UNIT_TEXT, 0, ""},
    {"allowed", "Allowed", IFP_UNIT_TEXT, 0, ""},
    {"busy_pct", "Busy", IFP_UNIT_PERCENT, 0, ""},
    {"threads", "Threads", IFP_UNIT_TEXT, 0, ""},
    {"useful_pct", "Useful", IFP_UNIT_PERCENT, 0, ""},
    {"spin_pct", "Spin", IFP_UNIT_PERCENT, 0, ""},
    {"runqueue_pct", "Run queue", IFP_UNIT_PERCENT, 0, ""},
};
static const ifp_row machine_rows[] = {
    ROW(0, TEXT("socket"), TEXT("Socket 0"), FLAG(1), EMPTY, EMPTY, EMPTY, EMPTY, EMPTY),
    ROW(1, TEXT("core"), TEXT("Core 0"), FLAG(1), EMPTY, EMPTY, EMPTY, EMPTY, EMPTY),
    ROW(2, TEXT("cpu"), TEXT("CPU 0"), FLAG(1), REAL(75), TEXT("T0, T1"), REAL(50), REAL(25),
        REAL(20)),
    ROW(2, TEXT("cpu"), TEXT("CPU 1"), FLAG(0), REAL(0), EMPTY, REAL(0), REAL(0), REAL(0)),
};
static const ifp_table machine = {"machine", "Machine", "The CPUs.", IFP_TABLE_TREE,
                                  CONTENT(machine_columns, machine_rows)};

static const ifp_chart charts[] = {
    {"Time by kernel", "Bars.", IFP_CHART_STACKED_BARS, &kernels, "name", {"time_s"}, "Time", NULL},
    {"Latency by token", "Lines.", IFP_CHART_LINES, &tokens, "token", {"time_s"}, "Latency", NULL},
};
static const ifp_section sections[] = {
    {"work", "Work", "What ran.", (const ifp_table *const[]){&kernels, &tree, &run}, 3, charts, 2},
    {"trouble", "Trouble", "", (const ifp_table *const[]){&findings}, 1, NULL, 0},
};
static const ifp_figure figures[] = {
    {{"decode", "Decode", IFP_UNIT_TOKENS_PER_S, 0, "Speed."}, REAL(176.54), "3 tokens"},
    {{"spin", "Spin", IFP_UNIT_PERCENT, 0, "Waiting."}, UNKNOWN("no probes"), NULL},
};

const ifp_analysis known_analysis = {
    .title = "tiny-model",
    .subtitle = "2 threads",
    .notices = (const char *const[]){"Synthetic weights."},
    .notice_count = 1,
    .verdicts = (const char *const[]){"It is fast."},
    .verdict_count = 1,
    .figures = figures,
    .figure_count = IFP_COUNT(figures),
    .brief = (const ifp_table *const[]){&findings, &kernels},
    .brief_count = 2,
    .sections = sections,
    .section_count = IFP_COUNT(sections),
    .tables = (const ifp_table *const[]){&run, &kernels, &tree, &tokens, &findings},
    .table_count = 5,
    .machine = &machine,
};

/* One row of the table `model`, with `text` in each cell of words and in each title and help. */
static const ifp_table *table_of_text(ifp_arena *arena, const ifp_table *model, const char *text)
{
    ifp_table *table = ifp_arena_alloc(arena, 1, sizeof *table);
    ifp_row *row = ifp_arena_alloc(arena, 1, sizeof *row);
    ifp_column *columns = ifp_arena_alloc(arena, model->column_count, sizeof *columns);
    ifp_cell *cells = ifp_arena_alloc(arena, model->column_count, sizeof *cells);
    require(table && row && columns && cells, "out of memory");
    for (size_t i = 0; i < model->column_count; i++) {
        columns[i] = model->columns[i];
        columns[i].title = columns[i].help = text;
        cells[i] = model->rows[0].cells[i];
        cells[i].text = text;
    }
    row->cells = cells;
    *table = (ifp_table){model->key,          text, text, model->shape, columns,
                         model->column_count, row,  1,    text};
    return table;
}

const ifp_analysis *analysis_of_text(const char *text)
{
    static ifp_analysis analysis;
    static const char *texts[1];
    static const ifp_table *tables[4];
    static ifp_chart text_charts[5];
    static ifp_section section;
    static ifp_figure figure;
    ifp_arena_release(&analysis.memory);
    analysis = (ifp_analysis){.title = text,
                              .subtitle = text,
                              .notices = texts,
                              .notice_count = 1,
                              .verdicts = texts,
                              .verdict_count = 1,
                              .figures = &figure,
                              .figure_count = 1,
                              .brief = tables,
                              .brief_count = 4,
                              .sections = &section,
                              .section_count = 1,
                              .tables = tables,
                              .table_count = 4};
    const ifp_table *const models[] = {&kernels, &run, &findings, &tokens};
    for (size_t i = 0; i < IFP_COUNT(models); i++)
        tables[i] = table_of_text(&analysis.memory, models[i], text);
    analysis.machine = table_of_text(&analysis.memory, &machine, text);
    texts[0] = text;
    figure = (ifp_figure){{"figure", text, IFP_UNIT_TEXT, 0, text}, TEXT(text), text};
    text_charts[0] =
        (ifp_chart){text, text, IFP_CHART_STACKED_BARS, tables[0], "name", {"time_s"}, text, NULL};
    text_charts[1] =
        (ifp_chart){text, text, IFP_CHART_LINES, tables[3], "token", {"time_s"}, text, NULL};
    text_charts[2] = (ifp_chart){text,      text,     IFP_CHART_TIMELINE,
                                 tables[0], "time_s", {"share_pct", "name", "name"},
                                 text,      NULL};
    text_charts[3] =
        (ifp_chart){text, text, IFP_CHART_FLAME, tables[0], "name", {"time_s", "name"}, text, NULL};
    text_charts[4] = (ifp_chart){text,      text,     IFP_CHART_STAGES,
                                 tables[0], "time_s", {"share_pct", "name", "time_s"},
                                 text,      NULL};
    section = (ifp_section){"section", text, text, tables, 4, text_charts, IFP_COUNT(text_charts)};
    return &analysis;
}

const char *render_with(const ifp_analysis *analysis, ifp_report_options options)
{
    static char *report;
    free(report);
    size_t length;
    FILE *stream = open_memstream(&report, &length);
    require(stream, "out of memory");
    ifp_status status = ifp_report_write(analysis, &options, stream, &test_error);
    assert_int_equal(fclose(stream), 0);
    assert_ok(status);
    assert_int_equal(strlen(report), length);
    return report;
}

const char *render_table(const ifp_table *table, ifp_report_format format, unsigned columns)
{
    ifp_analysis analysis = {.tables = &table, .table_count = 1};
    return render(&analysis, format, .table = table->key, .columns = columns);
}

size_t count_of(const char *text, const char *part)
{
    size_t count = 0;
    for (const char *end = text + strlen(text);
         (text = memmem(text, end - text, part, strlen(part))); text++)
        count++;
    return count;
}

void assert_printable(const char *text, const char *allowed)
{
    for (size_t length; *text; text += length) {
        uint32_t code;
        length = ifp_utf8_decode(text, strnlen(text, 4), &code);
        require(length > 0, "invalid UTF-8 at \"%.40s\"", text);
        bool control = code < 0x20 || (code >= 0x7f && code < 0xa0) || code == 0x202e;
        require(!control || strchr(allowed, *text), "U+%04X is in the report", code);
    }
}

void assert_fits(const char *text, size_t columns)
{
    for (size_t length; *text; text += length + (text[length] == '\n')) {
        length = strcspn(text, "\n");
        size_t used = 0;
        for (size_t i = 0; i < length; i++)
            used += (text[i] & 0xc0) != 0x80;
        require(used <= columns, "%zu columns: %.*s", used, (int)length, text);
    }
}

void need_gnuplot(void)
{
    if (strstr(render(&known_analysis, IFP_REPORT_TEXT), "gnuplot is not installed")) {
        print_message("gnuplot is not installed\n");
        skip();
    }
}
