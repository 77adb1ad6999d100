/* Hugging Face folders, presented as the GGUF file that they convert to. */
#ifndef MODEL_FOLDER_H
#define MODEL_FOLDER_H

#include "architecture.h"
#include "json.h"

#define IFP_CONFIG_FILE "config.json"
#define IFP_TOKENIZER_FILE "tokenizer.json"
#define IFP_TOKENIZER_CONFIG_FILE "tokenizer_config.json"
#define IFP_GENERATION_FILE "generation_config.json"
#define IFP_CHAT_TEMPLATE_FILE "chat_template.jinja"
#define IFP_WEIGHTS_FILE "model.safetensors"
#define IFP_SHARD_INDEX_FILE "model.safetensors.index.json"
#define IFP_MAX_SHARDS 512
#define IFP_FOLDER_EMBEDDING_NAME "model.embed_tokens.weight"
#define IFP_FOLDER_OUTPUT_NAME "lm_head.weight"

/** The last two may be NULL. */
typedef struct {
    json_t *config, *tokenizer, *tokenizer_config, *generation;
} ifp_folder_json;

/** Fills a new model from the folder that its source names. */
ifp_status ifp_folder_load(ifp_model *model, ifp_load_scope scope, ifp_error *err);

/* settings.c */

typedef struct {
    ifp_shape shape;        /* but for its further settings */
    ifp_setting further[5]; /* those */
    ifp_rope_ramp ramp;     /* its factor is 0 when there is none */
} ifp_folder_settings;

/** Reads config.json's object, and refuses whatever in it we would not compute. */
ifp_status ifp_folder_parse_settings(const json_t *config, ifp_folder_settings *out,
                                     ifp_error *err);

/* tokenizer.c */

/** States the vocabulary in the metadata, padded to `token_count`. */
ifp_status ifp_folder_store_vocab(const ifp_folder_json *json, size_t token_count,
                                  ifp_metadata *metadata, ifp_error *err);

/* pipeline.c */

/** Recognises the steps before the merges: sets kind, pre and add_space_prefix. */
ifp_status ifp_folder_parse_pipeline(const json_t *tokenizer, ifp_vocab *vocab, ifp_error *err);

/** Adds the names of the steps that GGUF cannot express. */
void ifp_pipeline_list_not_applied(const json_t *tokenizer, ifp_text *names);

/** A stage is absent, one step, or a sequence with its steps under `list_key`. NULL past the end.
 */
const json_t *ifp_pipeline_step(const json_t *stage, const char *list_key, size_t index);

/* framing.c */

typedef struct {
    ifp_token first, last; /* IFP_NO_TOKEN where nothing is added */
} ifp_framing;

ifp_status ifp_folder_parse_framing(const json_t *tokenizer, size_t token_count, ifp_framing *out,
                                    ifp_error *err);

/* generation.c */

/** `generation` may be NULL. */
void ifp_folder_store_sampling(const json_t *generation, size_t context, ifp_metadata *metadata);

/* names.c */

/** As ifp_model_bind_tensors(). The rows then come as a GGUF file has them. */
ifp_status ifp_folder_bind_tensors(ifp_model *model, ifp_error *err);

/* tying.c */

/** For tie_word_embeddings, before the tensors get their roles. */
ifp_status ifp_folder_tie_output(ifp_model *model, ifp_error *err);

/* safetensors.c */

typedef struct {
    const char *names[IFP_MAX_SHARDS];
    size_t count;
} ifp_shard_list;

/** The folder's weight files: the single one, or those of the index. The names go in `arena`. */
ifp_status ifp_folder_list_shards(const char *folder, ifp_arena *arena, ifp_shard_list *shards,
                                  ifp_error *err);

/** Adds the tensors of the model's last file. */
ifp_status ifp_safetensors_read(ifp_model *model, ifp_error *err);

#endif
