/* The commands' tables: their examples parse, and no flag of a release has gone. */
#include "commands.h"
#include "guess.h"
#include "support.h"

#include <inferprof/file.h>
#include <inferprof/tensor.h>
#include <stdlib.h>
#include <string.h>
#include <wordexp.h>

static const cli_command *command_named(const char *name)
{
    for (const cli_command *const *command = cli_commands; *command; command++)
        if (strcmp((*command)->name, name) == 0)
            return *command;
    return NULL;
}

static const cli_option *find(const cli_command *command, const char *name, size_t *matches)
{
    const cli_option *found = NULL;
    *matches = 0;
    for (const cli_option *const *table = command->options; *table; table++) {
        for (const cli_option *option = *table; option->names; option++) {
            cli_guess guess = cli_no_guess();
            if (cli_guess_among(name, option->names, &guess) && guess.edits == 0) {
                found = option;
                ++*matches;
            }
        }
    }
    return found;
}

static void every_example_parses(void **state)
{
    (void)state;
    for (const cli_command *const *each = cli_commands; *each; each++) {
        const cli_command *command = *each;
        assert_null(command->options[IFP_COUNT(command->options) - 1]);
        char example[256];
        snprintf(example, sizeof example, "%s", command->example);
        for (char *brace; (brace = strpbrk(example, "{}"));)
            *brace = '_'; /* a shell leaves {threads} alone, but wordexp() refuses it */
        wordexp_t words;
        assert_int_equal(wordexp(example, &words, WRDE_NOCMD | WRDE_UNDEF), 0);
        cli_arguments arguments;
        bool wants_help;
        ifp_error err;
        if (cli_parse(command, (int)words.we_wordc, words.we_wordv, &arguments, &wants_help, NULL,
                      &err) != IFP_OK)
            fail_msg("%s: %s", command->name, err.message);
        assert_false(wants_help);
        free(arguments.operands);
        wordfree(&words);
    }
}

/* A pinned word is the flag, with = after it if it takes a value. */
static void check_pinned(const cli_command *command, char *word, bool is_ours)
{
    bool takes_value = word[strlen(word) - 1] == '=';
    word[strcspn(word, "=")] = '\0';
    size_t matches;
    const cli_option *option = find(command, word, &matches);
    if (matches != 1)
        fail_msg("%s has %zu options named %s", command->name, matches, word);
    else if ((option->value != NULL) != takes_value || (is_ours && option->harmless))
        fail_msg("%s %s has changed its kind", command->name, word);
}

static void released_flags_remain(void **state)
{
    (void)state;
    ifp_text file = {0};
    assert_int_equal(ifp_file_read(TEST_SOURCE_DIR "/cli/contract/flags.txt", 1 << 20, &file, NULL),
                     IFP_OK);
    const cli_command *command = NULL;
    size_t checked = 0;
    for (char *rest = file.data, *line; (line = strsep(&rest, "\n"));) {
        if (line[0] == '[') {
            line[strcspn(line, "]")] = '\0';
            if (!(command = command_named(line + 1)))
                fail_msg("the command %s is gone", line + 1);
        } else if (command && line[0]) {
            bool is_ours = strcmp(strsep(&line, " "), "ours") == 0;
            for (; line; checked++)
                check_pinned(command, strsep(&line, " "), is_ours);
        }
    }
    assert_true(checked > 500);
    ifp_text_release(&file);
}

static void offered_types_exist(void **state)
{
    (void)state;
    char choices[] = CLI_TYPE_CHOICES;
    const ifp_type_info *type;
    for (char *rest = choices; rest;)
        assert_int_equal(ifp_type_parse(strsep(&rest, " "), &type, NULL), IFP_OK);
}

static size_t edits(const char *word, const char *names)
{
    cli_guess guess = cli_no_guess();
    cli_guess_among(word, names, &guess);
    return guess.edits;
}

static void edits_are_counted(void **state)
{
    (void)state;
    assert_int_equal(edits("kitten", "sitting"), 3);
    assert_int_equal(edits("", "abc"), 3);
    assert_int_equal(edits("--jsno", "-j, --json"), 1);
    assert_int_equal(edits("--pro", "--profile"), 1);
    assert_int_equal(edits("--p", "--profile"), 6);
    char long_word[CLI_LONGEST_WORD + 2] = "";
    memset(long_word, 'a', CLI_LONGEST_WORD + 1);
    assert_int_equal(edits(long_word, "a"), SIZE_MAX);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_example_parses),
        cmocka_unit_test(released_flags_remain),
        cmocka_unit_test(offered_types_exist),
        cmocka_unit_test(edits_are_counted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
