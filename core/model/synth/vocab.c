/*
 * A SentencePiece vocabulary of any size: bytes, ASCII, common English words, and then every short
 * run of letters. English takes about half again as many tokens as in a trained vocabulary.
 */
#include "synth.h"

#include <string.h>

#define WORD_START "\xe2\x96\x81" /* U+2581, SentencePiece's space */
#define SHORT_WORD 3              /* every word start of up to so many letters is a piece */

static const char letters[] = "etaoinsrhldcumfpgwybvkxjqz"; /* commonest first */

/* Sorted. A word is reached through its prefixes, so those are pieces too. */
static const char common_words[] =
    "about after again against also although always among another answer around away back became "
    "because become been before began being between both called came children city come company "
    "computer could country data describe different does down during each early even every example "
    "explain family first following found from game general give good government great group have "
    "help here high history home house however important including information into just know "
    "known language large last later learning life like little long look machine made make many "
    "memory might model more most much must name national need never next night number often once "
    "only other over part people performance place please point problem program question right "
    "said same school second series several should since small some something state still story "
    "such system take tell than that their them then there these they things think this those "
    "though three through time under until upon used using very want water well were what when "
    "where which while will with without words work world would write years your ";

typedef struct {
    ifp_arena arena;
    ifp_string *tokens;
    float *scores;
    int32_t *types;
    size_t count, wanted;
    bool failed;
} vocab_builder;

static bool is_full(const vocab_builder *builder)
{
    return builder->count == builder->wanted;
}

/* Word starts outrank the rest, and long pieces short ones, so a word merges from the left. */
static void add_piece(vocab_builder *builder, const char *start, const char *text, size_t length,
                      ifp_token_type type)
{
    if (is_full(builder))
        return;
    char *piece = ifp_arena_printf(&builder->arena, "%s%.*s", start, (int)length, text);
    builder->failed |= !piece;
    builder->tokens[builder->count] = (ifp_string){piece, strlen(start) + length};
    builder->scores[builder->count] = (float)length - (*start ? 100.0F : 200.0F);
    builder->types[builder->count++] = type;
}

static void add_characters(vocab_builder *builder)
{
    add_piece(builder, "", "<unk>", 5, IFP_TOKEN_UNKNOWN);
    add_piece(builder, "", "<s>", 3, IFP_TOKEN_CONTROL);
    add_piece(builder, "", "</s>", 4, IFP_TOKEN_CONTROL);
    for (unsigned byte = 0; byte < 256; byte++) {
        char text[8];
        snprintf(text, sizeof text, "<0x%02X>", byte);
        add_piece(builder, "", text, strlen(text), IFP_TOKEN_BYTE);
    }
    add_piece(builder, WORD_START, "", 0, IFP_TOKEN_NORMAL);
    for (int code = '!'; code <= '~'; code++) {
        char character = (char)code;
        add_piece(builder, "", &character, 1, IFP_TOKEN_NORMAL);
        add_piece(builder, WORD_START, &character, 1, IFP_TOKEN_NORMAL);
    }
}

/* Every run of `length` letters. With `need_vowel`, only those that English is likely to have. */
static void add_runs(vocab_builder *builder, const char *start, size_t length, bool need_vowel)
{
    const size_t base = sizeof letters - 1;
    for (size_t number = 0; !is_full(builder); number++) {
        char run[8] = {0};
        size_t rest = number;
        for (size_t i = length; i-- > 0; rest /= base)
            run[i] = letters[rest % base];
        if (rest != 0)
            return;
        if (!need_vowel || strpbrk(run, "aeiouyh"))
            add_piece(builder, start, run, length, IFP_TOKEN_NORMAL);
    }
}

static void add_common_words(vocab_builder *builder)
{
    const char *previous = " ";
    for (const char *word = common_words; *word; previous = word, word = strchr(word, ' ') + 1)
        for (size_t length = SHORT_WORD + 1; length <= strcspn(word, " "); length++)
            if (strncmp(word, previous, length) != 0)
                add_piece(builder, WORD_START, word, length, IFP_TOKEN_NORMAL);
}

static void add_pieces(vocab_builder *builder)
{
    add_characters(builder);
    add_runs(builder, WORD_START, 2, false);
    add_runs(builder, "", 2, false);
    add_runs(builder, WORD_START, SHORT_WORD, true);
    add_common_words(builder);
    for (size_t length = 3; !is_full(builder); length++) /* five letters fill any vocabulary */
        add_runs(builder, "", length, true);
}

ifp_status ifp_synth_store_vocab(size_t token_count, ifp_metadata *metadata, ifp_error *err)
{
    vocab_builder builder = {.wanted = token_count};
    builder.tokens = ifp_arena_alloc(&builder.arena, token_count, sizeof *builder.tokens);
    builder.scores = ifp_arena_alloc(&builder.arena, token_count, sizeof *builder.scores);
    builder.types = ifp_arena_alloc(&builder.arena, token_count, sizeof *builder.types);
    builder.failed = !builder.tokens || !builder.scores || !builder.types;
    if (!builder.failed)
        add_pieces(&builder);
    ifp_vocab vocab = {
        .kind = "llama",
        .tokens = builder.tokens,
        .scores = builder.scores,
        .types = builder.types,
        .token_count = token_count,
        .unknown = 0,
        .bos = 1,
        .eos = 2,
        .eot = IFP_NO_TOKEN,
        .eom = IFP_NO_TOKEN,
        .add_bos = IFP_FLAG_TRUE,
    };
    if (!builder.failed)
        ifp_vocab_store(&vocab, metadata);
    ifp_arena_release(&builder.arena);
    return builder.failed ? ifp_fail_memory(err) : IFP_OK;
}
