/*
 * Describes ggml's graphs from inside the program that runs them, in our engine's terms. It needs
 * only the C library, calls only ggml's accessors, and writes nothing of the program's.
 */
#ifndef PROBES_GGML_GRAPH_GRAPH_H
#define PROBES_GGML_GRAPH_GRAPH_H

#include <inferprof/kernel_kind.h>
#include <inferprof/observer.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define GGML_MAX_OPERATORS 256 /* of one describer */
#define GGML_MAX_LAYERS 1024
#define GGML_MAX_EXPERTS 4096
#define GGML_NAME_BYTES 32

typedef enum {
    GGML_KERNEL_EMBED,
    GGML_KERNEL_NORM,
    GGML_KERNEL_QKV,
    GGML_KERNEL_ATTENTION,
    GGML_KERNEL_ATTENTION_OUT,
    GGML_KERNEL_GATE_UP,
    GGML_KERNEL_DOWN,
    GGML_KERNEL_LOGITS,
    GGML_KERNEL_ROUTER,
    GGML_KERNEL_EXPERTS_GATE_UP,
    GGML_KERNEL_EXPERTS_DOWN,
    GGML_KERNEL_RECURRENT,
    GGML_KERNEL_PRODUCT, /* with weights that have none of the roles above */
    GGML_KERNEL_OTHER,
    GGML_KERNELS,
} ggml_kernel;

/** What nodes have in common across layers and graphs. Every text is safe to store in a profile. */
typedef struct {
    char name[GGML_NAME_BYTES];        /* ggml's own, such as MUL_MAT */
    char tensor_type[GGML_NAME_BYTES]; /* of the weights or cache that it reads, else of its result
                                        */
    char weight[GGML_NAME_BYTES];      /* `ffn_down` for blk.7.ffn_down.weight; empty if unknown */
    ggml_kernel kernel;
    ifp_arithmetic arithmetic;
} ggml_operator;

typedef struct {
    const void *tensor;
    /* As in ifp_span, for all threads together. For a product with experts the bytes are exact with
     * one token, and otherwise the most that it can read: see ifp_ggml_node_bytes(). */
    uint64_t bytes, ops;
    int16_t layer;        /* below GGML_MAX_LAYERS; -1 outside the layers */
    uint16_t operator_id; /* for ifp_ggml_operator() */
    uint8_t kernel;       /* a ggml_kernel */
    bool computes;        /* false for views and empty tensors, which have only `tensor` */
    bool chooses;         /* it reads the experts that an earlier node chose */
} ggml_node;

typedef struct {
    const ggml_node *nodes; /* all of them, in ggml's order */
    size_t node_count, computing_count;
    unsigned layers;  /* the highest layer + 1 */
    unsigned experts; /* the most that a layer has, if at most GGML_MAX_EXPERTS */
    uint64_t tokens;  /* that go through its layers; 0 if it has none */
    uint64_t outputs; /* tokens for which it computes logits */
    /* How many sequences those tokens belong to, if its attention shows that; else 0. */
    uint64_t sequences;
    ifp_kernel_kind kinds[GGML_KERNELS]; /* on the CPU; the arithmetic is that of most operations */
} ggml_graph;

typedef struct ggml_describer ggml_describer;

/** The address of a function that one copy of ggml exports, or NULL. */
typedef void *(*ggml_lookup)(void *context, const char *name);

/**
 * Finds out how that ggml lays out its tensors. If it cannot, returns NULL and writes why as a
 * sentence. One thread at a time may use a describer, so make one for each team.
 */
ggml_describer *ifp_ggml_describer_open(ggml_lookup lookup, void *context, char *reason,
                                        size_t reason_bytes);
void ifp_ggml_describer_close(ggml_describer *describer);

/**
 * Call it before each run of a `struct ggml_cgraph`, once its inputs are set. Give it the
 * scheduler's whole graph where there is one: a split has the same tensors, but too few of them to
 * tell all their roles. The result lasts until the next call. It is NULL if memory runs out or the
 * graph contradicts the layout. Only a graph unlike the last few allocates, and memory is bounded.
 */
const ggml_graph *ifp_ggml_describe(ggml_describer *describer, const void *cgraph);

/** Ids count from 0 and keep their meaning, and their address, while the describer lives. */
const ggml_operator *ifp_ggml_operator(const ggml_describer *describer, unsigned id);
unsigned ifp_ggml_operator_count(const ggml_describer *describer);

const char *ifp_ggml_kernel_name(ggml_kernel kernel);

/* Any thread may call these while the graph runs. They take no lock and allocate nothing. */

/**
 * The index of the node whose tensor that is, or node_count. `wanted` is only compared. The search
 * starts at `from` and wraps around, so it is short when that follows the node found last.
 */
size_t ifp_ggml_find_node(const ggml_graph *graph, const void *wanted, size_t from);

/** The bytes that a node reads, with each chosen expert once. Call it as the node starts on a CPU.
 */
uint64_t ifp_ggml_node_bytes(const ggml_describer *describer, const ggml_node *node);

/**
 * Likewise, for a node that `chooses`: fills `choices`, which has room for the graph's `experts`.
 * The result has no experts if they cannot be read.
 */
ifp_routed ifp_ggml_node_routing(const ggml_describer *describer, const ggml_node *node,
                                 uint32_t *choices);

#endif
