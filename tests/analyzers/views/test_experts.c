/* The use of experts, on counts small enough to work out by hand. */
#include "checks.h"

static const ifp_phase_row phases[] = {{0, 0, "prefill", 0, 2, 4, 2, NULL, IFP_UNKNOWN},
                                       {1, 0, "decode", 2, 10, 8, 8, NULL, IFP_UNKNOWN}};

/* Two of 8 experts a token. The prompt's last layer sees one token, and in decode all tokens agree
 * in that layer. */
static const ifp_routing_row routing[] = {
    {0, 1, 8, .passes = 2, .tokens = 4, .choices = 8, .reads = 6, 4, 2, 4},
    {0, 2, 8, .passes = 1, .tokens = 1, .choices = 2, .reads = 2, 2, 1, 2},
    {1, 1, 8, .passes = 8, .tokens = 8, .choices = 16, .reads = 16, 8, 2, 8},
    {1, 2, 8, .passes = 8, .tokens = 8, .choices = 16, .reads = 16, 2, 8, 2},
};

static void layers_are_averaged_for_each_phase(void **state)
{
    (void)state;
    ifp_profile profile = bare_profile(12);
    SET_ROWS(profile.phases, phases);
    SET_ROWS(profile.routing, routing);
    ifp_analysis *analysis = analyze(&profile);
    const ifp_table *table = table_of(analysis, "experts");
    assert_int_equal(table->row_count, 2);
    assert_text(table, 0, "phase", "decode");
    assert_number(table, 0, "experts", 8);
    assert_number(table, 0, "per_token", 2);
    assert_number(table, 0, "read_per_pass", 2);
    assert_number(table, 0, "even_read_per_pass", 2);
    assert_number(table, 0, "tokens_per_read", 1);
    assert_number(table, 0, "evenness_pct", (100 + 25) / 2.0);
    assert_number(table, 0, "busiest_ratio", (1 + 4) / 2.0);
    assert_text(table, 1, "phase", "prefill");
    assert_number(table, 1, "read_per_pass", 8 / 3.0);
    assert_number(table, 1, "even_read_per_pass", (2 * 3.5 + 2) / 3);
    assert_number(table, 1, "tokens_per_read", 1.25);
    assert_number(table, 1, "chosen_pct", 0.8 * 50 + 0.2 * 25);

    table = table_of(analysis, "expert_layers");
    assert_int_equal(table->row_count, 4);
    assert_number(table, 1, "layer", 2);
    assert_number(table, 1, "evenness_pct", 25);
    assert_number(table, 1, "busiest_ratio", 4);
    assert_number(table, 2, "read_per_pass", 3);
    ifp_analysis_free(analysis);
}

static void what_was_not_recorded_is_unknown(void **state)
{
    (void)state;
    const ifp_routing_row rows[] = {{1, 0, 8, 8, 8, 16, IFP_UNKNOWN, 8, IFP_UNKNOWN, NAN}};
    ifp_profile profile = bare_profile(12);
    SET_ROWS(profile.phases, phases);
    SET_ROWS(profile.routing, rows);
    ifp_analysis *analysis = analyze(&profile);
    const ifp_table *table = table_of(analysis, "experts");
    assert_int_equal(table->row_count, 1);
    assert_number(table, 0, "chosen_pct", 100);
    assert_kind(table, 0, "read_per_pass", IFP_CELL_UNKNOWN);
    assert_kind(table, 0, "evenness_pct", IFP_CELL_UNKNOWN);
    assert_kind(table, 0, "busiest_ratio", IFP_CELL_UNKNOWN);
    ifp_analysis_free(analysis);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(layers_are_averaged_for_each_phase),
        cmocka_unit_test(what_was_not_recorded_is_unknown),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
