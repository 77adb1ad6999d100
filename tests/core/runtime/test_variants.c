/* Choosing among the variants of a product, on speeds that are known by construction. */
#include "support.h"
#include "variants/contest.h"

#include <inferprof/random.h>
#include <inferprof/variant_timing.h>

static const ifp_tiles named_tiles = {.isa = IFP_ISA_AVX2};
static ifp_contest contest;

/* Entry i has tiles of i tokens. The machine's speed varies fourfold from round to round. */
static ifp_choice hold_contest(const double *speeds, size_t count, double noise, size_t rounds,
                               uint64_t seed)
{
    contest = (ifp_contest){.regime = IFP_MANY_TOKENS, .count = count};
    for (unsigned i = 0; i < count; i++)
        contest.entries[i].variant = (ifp_variant){.tiles = &named_tiles, .tile_tokens = i};
    while (contest.rounds < rounds) {
        double spell = exp2(ifp_random_signed(&seed));
        for (size_t i = 0; i < contest.count; i++)
            contest.entries[i].speeds[contest.rounds] =
                speeds[contest.entries[i].variant.tile_tokens] * spell *
                (1 + noise * ifp_random_signed(&seed));
        ifp_contest_end_round(&contest);
    }
    return ifp_contest_winner(&contest);
}

static void the_fastest_wins_if_it_is_beyond_doubt(void **state)
{
    (void)state;
    const double speeds[] = {1, 0.8, 1.1, 1.25, 1};
    ifp_choice winner = hold_contest(speeds, 5, 0.05, 20, 1);
    assert_string_equal(winner.name.text, "avx2, tiles of 3 tokens");
    assert_in_range(winner.gain_percent, 21, 29);
    assert_string_equal(hold_contest(speeds, 5, 0, 9, 1).name.text, "");
    assert_string_equal(hold_contest((double[]){1, 1.02}, 2, 0, 64, 1).name.text, "");
}

static void the_slower_half_makes_room_for_more_rounds(void **state)
{
    (void)state;
    const double speeds[] = {1, 1.1, 1.2, 1.8, 1.4, 1.5, 1.6, 1.7, 1.3};
    hold_contest(speeds, IFP_COUNT(speeds), 0.01, 8, 1);
    assert_int_equal(contest.count, 5);
    ifp_choice winner = hold_contest(speeds, IFP_COUNT(speeds), 0.01, 64, 1);
    assert_int_equal(contest.count, 2);
    assert_string_equal(winner.name.text, "avx2, tiles of 3 tokens");
}

static void noise_keeps_the_default(void **state)
{
    (void)state;
    double speeds[20];
    for (size_t i = 0; i < IFP_COUNT(speeds); i++)
        speeds[i] = i == 0 ? 1 : 0.97;
    size_t upsets = 0;
    for (uint64_t seed = 0; seed < 200; seed++)
        upsets += hold_contest(speeds, IFP_COUNT(speeds), 0.4, 30, seed).name.text[0] != '\0';
    assert_in_range(upsets, 0, 2);
}

static void a_measurement_without_time_is_inconclusive(void **state)
{
    (void)state;
    ifp_isa best;
    ifp_choices choices;
    assert_ok(ifp_isa_find(NULL, &best, &test_error));
    assert_ok(ifp_time_variants(best, 1, 0, &choices, &test_error));
    assert_false(choices.conclusive);
    assert_int_equal(choices.threads, 1);
}

static const ifp_tiles *sound_tiles;

static void multiply_wrongly(const ifp_product *product, const ifp_variant *variant)
{
    sound_tiles->multiply(product, variant);
    float *last = product->outputs + product->tokens * IFP_PANEL_ROWS - 1;
    *last = nextafterf(*last, INFINITY);
}

static void only_a_variant_that_agrees_is_adopted(void **state)
{
    (void)state;
    static const ifp_tiles wrong_tiles = {.isa = IFP_ISA_NEON, .multiply = multiply_wrongly};
    static ifp_tiles right_tiles = {.isa = IFP_ISA_AVX2};
    static ifp_kernels kernels;
    ifp_kernels_make(IFP_ISA_REF, &kernels);
    ifp_type_kernels *type = &kernels.types[IFP_TYPE_Q4_0];
    const ifp_variant *in_use = &type->variants[IFP_MANY_TOKENS];
    sound_tiles = in_use->tiles;
    right_tiles.multiply = sound_tiles->multiply;
    type->offers[type->offer_count++] = (ifp_variant){.tiles = &wrong_tiles, .tile_tokens = 4};
    type->offers[type->offer_count++] = (ifp_variant){.tiles = &right_tiles, .tile_tokens = 4};

    const char *refused[] = {"neon, tiles of 4 tokens", "avx2, tiles of 5 tokens", ""};
    for (size_t i = 0; i < IFP_COUNT(refused); i++)
        assert_false(ifp_variant_adopt(&kernels, IFP_TYPE_Q4_0, IFP_MANY_TOKENS, refused[i]));
    assert_ptr_equal(in_use->tiles, sound_tiles);
    assert_true(
        ifp_variant_adopt(&kernels, IFP_TYPE_Q4_0, IFP_MANY_TOKENS, "avx2, tiles of 4 tokens"));
    assert_ptr_equal(in_use->tiles, &right_tiles);
}

static void choices_are_read_whole_or_not_at_all(void **state)
{
    (void)state;
    ifp_choices choices = {.measured_at = 1798768964, .threads = 2, .conclusive = true}, read;
    choices.of[IFP_TYPE_Q6_K][IFP_ONE_TOKEN] = (ifp_choice){{"avx2, L2 prefetch 6144 B ahead"}, 12};
    ifp_text text = {0};
    ifp_choices_format(&choices, &text);
    assert_true(ifp_choices_parse(text.data, &read));
    assert_true(read.conclusive && read.measured_at == 1798768964 && read.threads == 2);
    assert_string_equal(read.of[IFP_TYPE_Q6_K][IFP_ONE_TOKEN].name.text,
                        "avx2, L2 prefetch 6144 B ahead");
    assert_int_equal(read.of[IFP_TYPE_Q6_K][IFP_ONE_TOKEN].gain_percent, 12);
    while (text.length > 0) {
        text.data[--text.length] = '\0';
        assert_false(ifp_choices_parse(text.data, &read));
    }
    ifp_text_release(&text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_fastest_wins_if_it_is_beyond_doubt),
        cmocka_unit_test(the_slower_half_makes_room_for_more_rounds),
        cmocka_unit_test(noise_keeps_the_default),
        cmocka_unit_test(a_measurement_without_time_is_inconclusive),
        cmocka_unit_test(only_a_variant_that_agrees_is_adopted),
        cmocka_unit_test(choices_are_read_whole_or_not_at_all),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
