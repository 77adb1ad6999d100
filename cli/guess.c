#include "guess.h"

#include <inferprof/checked.h>
#include <string.h>

#define SHORTEST_ABBREVIATION 5 /* as --pro, with its dashes */

static size_t count_edits(const char *word, size_t word_length, const char *name,
                          size_t name_length)
{
    if (word_length > CLI_LONGEST_WORD || name_length > CLI_LONGEST_WORD)
        return SIZE_MAX;
    if (word_length >= SHORTEST_ABBREVIATION && word_length < name_length &&
        memcmp(word, name, word_length) == 0)
        return 1;
    size_t edits[CLI_LONGEST_WORD + 1][CLI_LONGEST_WORD + 1]; /* between the first i and j bytes */
    for (size_t i = 0; i <= word_length; i++) {
        for (size_t j = 0; j <= name_length; j++) {
            size_t least = i + j;
            if (i > 0 && j > 0)
                least = ifp_min_size(edits[i - 1][j - 1] + (word[i - 1] != name[j - 1]),
                                     ifp_min_size(edits[i - 1][j], edits[i][j - 1]) + 1);
            if (i > 1 && j > 1 && word[i - 1] == name[j - 2] && word[i - 2] == name[j - 1])
                least = ifp_min_size(least, edits[i - 2][j - 2] + 1);
            edits[i][j] = least;
        }
    }
    return edits[word_length][name_length];
}

bool cli_guess_among(const char *word, const char *names, cli_guess *best)
{
    bool improved = false;
    for (const char *name = names; *name; name += strspn(name, ", ")) {
        size_t length = strcspn(name, ",");
        size_t edits = count_edits(word, strlen(word), name, length);
        if (edits < best->edits) {
            *best = (cli_guess){name, (int)length, edits};
            improved = true;
        }
        name += length;
    }
    return improved;
}
