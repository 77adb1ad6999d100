/* What a program is, and what the words of its command mean. */
#ifndef INFERPROF_COMMAND_WORDS_H
#define INFERPROF_COMMAND_WORDS_H

#include <fnmatch.h>
#include <stdbool.h>
#include <string.h>

typedef enum {
    IFP_TOOL_UNKNOWN,
    IFP_TOOL_OTHER,
    IFP_TOOL_SHELL, /* or another program that only waits for its child */
    IFP_TOOL_OLLAMA,
    IFP_TOOL_INFERPROF,
    IFP_TOOL_INFERPROF_RUN,
    IFP_TOOL_LLAMA, /* from here on, those of llama.cpp's that take -t */
    IFP_TOOL_LLAMA_BENCH,
    IFP_TOOL_LLAMA_COMPLETION,
    IFP_TOOL_LLAMA_CLI,
    IFP_TOOL_LLAMA_SERVER,
} ifp_tool;

/** In the order of a line. From IFP_WORD_THREADS on they are the program's options. */
typedef enum {
    IFP_WORD_UNKNOWN,
    IFP_WORD_ENV,      /* the program env */
    IFP_WORD_VARIABLE, /* its NAME=VALUE, or an option other than the next */
    IFP_WORD_UNSET,    /* its -u NAME */
    IFP_WORD_WRAPPER,  /* another program that only passes a command on, with its arguments */
    IFP_WORD_PROGRAM,
    IFP_WORD_OTHER,
    IFP_WORD_THREADS,
    IFP_WORD_BATCH_THREADS,
    IFP_WORD_CPU_MASK,
    IFP_WORD_CPU_RANGE,
    IFP_WORD_CPU_STRICT,
    IFP_WORD_BATCH_PINNING,
    IFP_WORD_MODEL,
    IFP_WORD_OUTPUT,
    IFP_WORD_ISA,
    IFP_WORD_IGNORE_EOS,
    IFP_WORD_BATCH_SIZE,
    IFP_WORD_SLOTS,
    IFP_WORD_MICRO_BATCH,
    IFP_WORD_NUMA,
} ifp_word_role;

/** Whether it applies --cpu-mask and its kin. llama.cpp's other tools only accept them. */
static inline bool ifp_tool_obeys_mask(ifp_tool tool)
{
    return tool == IFP_TOOL_LLAMA_BENCH || tool == IFP_TOOL_LLAMA_COMPLETION;
}

/** With the extended patterns of fnmatch(3). A long word is no name, and matches none. */
static inline bool ifp_word_matches(const char *pattern, const char *word)
{
    return strlen(word) <= 64 && fnmatch(pattern, word, FNM_EXTMATCH) == 0;
}

#endif
