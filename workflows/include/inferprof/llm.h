/*
 * Generating text with the engine, on the CPU (docs/api.md). Under `inferprof record` it fills the
 * same tables as `inferprof run`.
 */
#ifndef INFERPROF_LLM_H
#define INFERPROF_LLM_H

#include <inferprof/error.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/** A loaded model, its threads, and one sequence of tokens. */
typedef struct ifp_llm ifp_llm;

typedef struct {
    size_t size;       /* sizeof this struct */
    const char *model; /* a GGUF file, a Hugging Face folder or synth:SHAPE:TYPE */
    size_t threads;    /* 0: OMP_NUM_THREADS, or else one for each physical core */
    size_t context;    /* the most tokens in the sequence; 0: the model's own, up to 4096 */
    float temperature; /* 0: always the likeliest token */
    uint32_t seed;
} ifp_llm_options;

typedef ifp_status ifp_llm_body(ifp_llm *llm, void *data, ifp_error *err);

/**
 * Loads the model, calls `body` on the calling thread, and returns what it returns. The engine's
 * threads stay in one OpenMP region meanwhile, so `llm` is for that thread and that call only, and
 * neither an exception nor longjmp() may leave `body`.
 */
IFP_API ifp_status ifp_llm_run(const ifp_llm_options *options, ifp_llm_body *body, void *data,
                               ifp_error *err);

/**
 * Appends text to the sequence. Control tokens that it spells out are read as such. Text that does
 * not fit the context is IFP_ERR_LIMIT, and changes nothing.
 */
IFP_API ifp_status ifp_llm_feed(ifp_llm *llm, const char *text, ifp_error *err);

typedef struct {
    const char *bytes; /* which `llm` owns; no final NUL, and perhaps part of a UTF-8 character */
    size_t length;     /* 0 for a control token */
    int32_t id;
    bool is_end; /* the model has finished its answer */
} ifp_llm_token;

/** Generates one token, and appends it. IFP_ERR_LIMIT once the context is full. */
IFP_API ifp_status ifp_llm_next(ifp_llm *llm, ifp_llm_token *out, ifp_error *err);

/** Empties the sequence. */
IFP_API void ifp_llm_clear(ifp_llm *llm);

#ifdef __cplusplus
}
#endif

#endif
