/* What a mistyped word was meant to be. */
#ifndef CLI_GUESS_H
#define CLI_GUESS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define CLI_LONGEST_WORD 63 /* a longer one is near to nothing */

typedef struct {
    const char *name; /* ends at `length` */
    int length;
    size_t edits; /* 0 for the word itself. Swapping two letters is one, as is stopping early. */
} cli_guess;

static inline cli_guess cli_no_guess(void)
{
    return (cli_guess){.edits = SIZE_MAX};
}

/** If one of `names`, which have ", " between them, is nearer than *best, it becomes *best. */
bool cli_guess_among(const char *word, const char *names, cli_guess *best);

#endif
