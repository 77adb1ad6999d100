#include "fixtures.h"

#include "support.h"

#include <inferprof/tokenizer.h>
#include <unistd.h>

static const struct {
    const char *gguf, *transformers;
    size_t rows, columns; /* no rows for a vector */
} tensors[] = {
    {"token_embd", "model.embed_tokens", FIXTURE_TOKENS, 8},
    {"output_norm", "model.norm", 0, 8},
    {"blk.0.attn_norm", "model.layers.0.input_layernorm", 0, 8},
    {"blk.0.attn_q", "model.layers.0.self_attn.q_proj", 8, 8},
    {"blk.0.attn_k", "model.layers.0.self_attn.k_proj", 4, 8},
    {"blk.0.attn_v", "model.layers.0.self_attn.v_proj", 4, 8},
    {"blk.0.attn_output", "model.layers.0.self_attn.o_proj", 8, 8},
    {"blk.0.ffn_norm", "model.layers.0.post_attention_layernorm", 0, 8},
    {"blk.0.ffn_gate", "model.layers.0.mlp.gate_proj", 12, 8},
    {"blk.0.ffn_up", "model.layers.0.mlp.up_proj", 12, 8},
    {"blk.0.ffn_down", "model.layers.0.mlp.down_proj", 8, 12},
    {"output", "lm_head", FIXTURE_TOKENS, 8},
};

static const gguf_key keys[] = {
    {"general.architecture", STRING, .text = "llama"},
    {"general.name", STRING, .text = "By Hand"},
    {"llama.block_count", U32, .number = 1},
    {"llama.context_length", U64, .number = 64},
    {"llama.embedding_length", I32, .number = 8},
    {"llama.feed_forward_length", U32, .number = 12},
    {"llama.attention.head_count", U32, .number = 2},
    {"llama.attention.head_count_kv", U32, .number = 1},
    {"llama.attention.layer_norm_rms_epsilon", F32, .number = 0.25},
    {"tokenizer.ggml.model", STRING, .text = "llama"},
    {"tokenizer.ggml.tokens", ARRAY, FIXTURE_TOKENS, "abcdefghijklmnop"},
    {"tokenizer.ggml.scores", ARRAY, .number = FIXTURE_TOKENS},
    {"tokenizer.ggml.eos_token_id", U32, .number = 2},
    {"tokenizer.ggml.add_bos_token", BOOL, .number = 0},
};

static void put(ifp_text *file, uint64_t value, size_t bytes)
{
    for (size_t i = 0; i < bytes; i++)
        ifp_text_putc(file, (char)(value >> 8 * i));
}

static void put_string(ifp_text *file, const char *text, size_t length)
{
    put(file, length, 8);
    ifp_text_append(file, text, length);
}

static void put_values(ifp_text *file, size_t index, size_t count)
{
    for (size_t i = 0; i < count; i++)
        ifp_text_append(file, &(float){(float)(1000 * index + i)}, 4);
}

static void align(ifp_text *file, size_t alignment)
{
    while (file->length % alignment != 0)
        ifp_text_putc(file, 0);
}

static size_t put_key(ifp_text *file, const gguf_key *key)
{
    if (!key->name || key->type == ABSENT)
        return 0;
    put_string(file, key->name, strlen(key->name));
    put(file, key->type, 4);
    if (key->type == STRING) {
        put_string(file, key->text, strlen(key->text));
    } else if (key->type == F32) {
        ifp_text_append(file, &(float){(float)key->number}, 4);
    } else if (key->type == ARRAY) {
        put(file, key->text ? STRING : F32, 4);
        put(file, (uint64_t)key->number, 8);
        for (size_t i = 0; i < (size_t)key->number; i++)
            key->text ? put_string(file, key->text + i, 1) : put(file, 0, 4);
    } else {
        put(file, (uint64_t)(int64_t)key->number, key->type == BOOL ? 1 : key->type == U64 ? 8 : 4);
    }
    return 1;
}

static size_t put_tensor(ifp_text *file, ifp_text *data, const gguf_tensor *tensor, size_t index,
                         size_t alignment)
{
    size_t rank = 0, count = 1;
    while (rank < 3 && tensor->extents[rank] != 0)
        count *= tensor->extents[rank++];
    if (rank == 0)
        return 0;
    put_string(file, tensor->name, strlen(tensor->name));
    put(file, rank, 4);
    for (size_t i = 0; i < rank; i++)
        put(file, tensor->extents[i], 8);
    put(file, tensor->type, 4);
    align(data, alignment);
    put(file, data->length + (uint64_t)tensor->shift, 8);
    put_values(data, index, count % 4096);
    return 1;
}

static bool is_named(const char *name, const char *wanted)
{
    return name && strcmp(name, wanted) == 0;
}

void fixture_gguf(const gguf_variant *variant, ifp_text *file)
{
    ifp_text body = {0}, data = {0};
    const gguf_key *changed = variant->keys;
    size_t alignment = is_named(changed->name, "general.alignment") ? (size_t)changed->number : 32;
    size_t key_count = 0, tensor_count = 0;
    for (size_t i = 0; i < IFP_COUNT(keys); i++)
        if (!is_named(changed[0].name, keys[i].name) && !is_named(changed[1].name, keys[i].name))
            key_count += put_key(&body, &keys[i]);
    key_count += put_key(&body, &changed[0]);
    key_count += put_key(&body, &changed[1]);
    for (size_t i = 0; i < IFP_COUNT(tensors); i++) {
        char name[64];
        snprintf(name, sizeof name, "%s.weight", tensors[i].gguf);
        gguf_tensor tensor = {name, .extents = {tensors[i].columns, tensors[i].rows}};
        if (!is_named(variant->tensor.name, name))
            tensor_count += put_tensor(&body, &data, &tensor, i, alignment);
    }
    tensor_count += put_tensor(&body, &data, &variant->tensor, IFP_COUNT(tensors), alignment);

    ifp_text_puts(file, "GGUF");
    put(file, variant->version ? variant->version : 3, 4);
    put(file, tensor_count, 8);
    put(file, key_count, 8);
    ifp_text_append(file, body.data, body.length);
    align(file, alignment);
    ifp_text_append(file, data.data, data.length);
    ifp_text_release(&body);
    ifp_text_release(&data);
}

const char *fixture_split_gguf(const char *folder, const char *last)
{
    ifp_text file = {0}, data = {0};
    const gguf_key count = {"split.count", U32, .number = 2};
    ifp_text_puts(&file, "GGUF");
    put(&file, 3, 4);
    put(&file, last != NULL, 8);
    put(&file, 2, 8);
    put_key(&file, &count);
    put_key(&file, &(gguf_key){"split.no", U32, .number = 1});
    if (last)
        put_tensor(&file, &data, &(gguf_tensor){last, .extents = {8, FIXTURE_TOKENS}},
                   FIXTURE_OUTPUT, 32);
    align(&file, 32);
    ifp_text_append(&file, ifp_text_string(&data), data.length);
    ifp_text_release(&data);
    fixture_save(folder, "m-00002-of-00002.gguf", &file);

    const gguf_key total = {"split.tensors.count", I32, .number = FIXTURE_OUTPUT + 1};
    fixture_gguf(&(gguf_variant){.keys = {count, total}, .tensor.name = "output.weight"}, &file);
    return fixture_save(folder, "m-00001-of-00002.gguf", &file);
}

void fixture_safetensors(size_t first, size_t end, const char *extra, ifp_text *file)
{
    ifp_text header = {0}, data = {0};
    ifp_text_puts(&header, "{\"__metadata__\":{\"format\":\"pt\"}");
    for (size_t i = first; i < end; i++) {
        size_t rows = tensors[i].rows, begin = data.length;
        put_values(&data, i, (rows ? rows : 1) * tensors[i].columns);
        ifp_text_printf(&header, ",\"%s.weight\":{\"dtype\":\"F32\",\"shape\":[",
                        tensors[i].transformers);
        if (rows)
            ifp_text_printf(&header, "%zu,", rows);
        ifp_text_printf(&header, "%zu],\"data_offsets\":[%zu,%zu]}", tensors[i].columns, begin,
                        data.length);
    }
    ifp_text_printf(&header, "%s}  ", extra);
    put_string(file, header.data, header.length);
    ifp_text_append(file, data.data, data.length);
    ifp_text_release(&header);
    ifp_text_release(&data);
}

/* Apostrophes stand for quotation marks, and backquotes for apostrophes. */
static void requote(ifp_text *file)
{
    for (size_t i = 0; i < file->length; i++)
        file->data[i] = file->data[i] == '\'' ? '"' : file->data[i] == '`' ? '\'' : file->data[i];
}

void fixture_config(const char *extra, ifp_text *file)
{
    ifp_text_printf(file,
                    "{'model_type':'llama','num_hidden_layers':1,'hidden_size':8,\n"
                    "'intermediate_size':12,'num_attention_heads':2,'num_key_value_heads':1,\n"
                    "'vocab_size':10,'rms_norm_eps':0.25,'rope_scaling':null,'bos_token_id':1,\n"
                    "'eos_token_id':2,'tie_word_embeddings':false%s}",
                    extra);
    requote(file);
}

void fixture_tokenizer(const char *extra, ifp_text *file)
{
    ifp_text_printf(
        file,
        "{'added_tokens':[{'id':1,'content':'<s>','special':true},"
        "{'id':2,'content':'</s>','special':true},{'id':8,'content':'<think>','special':false},"
        "{'id':10,'content':'<pad>','special':true}],'normalizer':null,"
        "'pre_tokenizer':{'type':'ByteLevel','add_prefix_space':false},"
        "'model':{'type':'BPE','vocab':{'a':0,'b':3,'c':4,'ab':5,'bc':6,'abc':7},"
        "'merges':['b c',['a','b'],'a bc']}%s}",
        extra);
    requote(file);
}

const char fixture_sentencepiece[] =
    ",'added_tokens':[{'id':0,'content':'<unk>','special':true}],'pre_tokenizer':null,"
    "'normalizer':{'type':'Sequence','normalizers':[{'type':'Prepend','prepend':'\\u2581'},"
    "{'type':'Replace','pattern':{'String':' '},'content':'\\u2581'}]},"
    "'post_processor':{'type':'TemplateProcessing','special_tokens':{'<s>':{'ids':[1]}},"
    "'single':[{'SpecialToken':{'id':'<s>'}},{'Sequence':{}}]},"
    "'model':{'type':'BPE','unk_token':'<unk>','byte_fallback':true,'vocab':{'<unk>':0,'<s>':1,"
    "'<0x0A>':2,'\\u2581':3,'a':4,'b':5,'\\u2581a':6,'ab':7,'\\u2581ab':8,'\\u0000':9},"
    "'merges':['a b','\\u2581 ab','\\u2581a b','\\u2581 a']}";

const char *fixture_save(const char *folder, const char *name, ifp_text *file)
{
    char relative[256];
    snprintf(relative, sizeof relative, "%s/%s", folder, name);
    const char *path = test_write(relative, file->data, file->length);
    ifp_text_release(file);
    return path;
}

const char *fixture_folder(const char *name, const char *config_extra, const char *tokenizer_extra)
{
    ifp_text file = {0};
    fixture_config(config_extra, &file);
    fixture_save(name, "config.json", &file);
    fixture_tokenizer(tokenizer_extra, &file);
    fixture_save(name, "tokenizer.json", &file);
    fixture_safetensors(0, IFP_COUNT(tensors), "", &file);
    fixture_save(name, "model.safetensors", &file);
    return test_path("%s", name);
}

const char *fixture_sharded_folder(const char *name)
{
    const char *folder = fixture_folder(name, "", "");
    unlink(test_path("%s/model.safetensors", name));
    ifp_text file = {0};
    fixture_safetensors(0, FIXTURE_KEY, "", &file);
    fixture_save(name, "model-1.safetensors", &file);
    fixture_safetensors(FIXTURE_KEY, IFP_COUNT(tensors), "", &file);
    fixture_save(name, "model-2.safetensors", &file);
    for (size_t i = 0; i < IFP_COUNT(tensors); i++)
        ifp_text_printf(&file, "%s\"%s.weight\":\"model-%d.safetensors\"",
                        i ? "," : "{\"weight_map\":{", tensors[i].transformers,
                        i < FIXTURE_KEY ? 1 : 2);
    ifp_text_puts(&file, "}}");
    fixture_save(name, "model.safetensors.index.json", &file);
    return folder;
}

ifp_model *fixture_open(const char *source)
{
    ifp_model *model;
    assert_ok(ifp_model_open(source, &model, &test_error));
    return model;
}

float fixture_value(const ifp_model *model, const ifp_tensor *tensor, size_t row, size_t column)
{
    static float stored[1 << 15], values[1 << 15];
    require(tensor->columns <= IFP_COUNT(values), "%s is too wide", tensor->name);
    assert_ok(ifp_model_read_rows(model, tensor, row, 1, stored, &test_error));
    tensor->type->to_float(stored, values, tensor->columns);
    return values[column];
}

void assert_weight(const ifp_model *model, const ifp_tensor *tensor, size_t row, size_t column,
                   double expected)
{
    float value = fixture_value(model, tensor, row, column);
    require(value == expected, "%s[%zu][%zu] is %g, not %g", tensor->name, row, column, value,
            expected);
}

void fixture_overwrite(const char *path, const uint8_t *data, size_t size)
{
    unlink(path);
    FILE *file = fopen(path, "wb");
    if (!file || (size > 0 && fwrite(data, 1, size, file) != size) || fclose(file) != 0)
        abort();
}

static void use_tokenizer(const ifp_vocab *vocab)
{
    static const char text[] = "<s>a b ab\n 12 \xc3\xa9\xff</s>";
    ifp_tokenizer *tokenizer;
    if (ifp_tokenizer_open(vocab, &tokenizer, NULL) != IFP_OK)
        return;
    ifp_token *tokens;
    size_t count;
    if (ifp_tokenizer_encode(tokenizer, text, strlen(text),
                             IFP_ENCODE_ADD_SPECIAL | IFP_ENCODE_PARSE_SPECIAL, &tokens, &count,
                             NULL) != IFP_OK)
        abort();
    for (size_t i = 0; i < count; i++)
        if (tokens[i] < 0 || (size_t)tokens[i] >= vocab->token_count)
            abort();
    free(tokens);
    ifp_tokenizer_close(tokenizer);
}

/* What a pass takes for granted. */
static void check_layers(const ifp_model *model)
{
    const ifp_model_info *info = ifp_model_describe(model);
    for (size_t i = 0; i < info->config.layers; i++) {
        const ifp_attention *own = &info->layer[i].attention;
        const ifp_experts *experts = &info->layer[i].experts;
        if (experts->used > experts->count ||
            (experts->count > 0 && experts->up->rows != experts->count * experts->width))
            abort();
        if (info->layer[i].mixer != IFP_MIXER_ATTENTION)
            continue;
        const ifp_rope *rope = &info->ropes[own->rope];
        float divisors[IFP_MAX_HEAD_SIZE / 2];
        if (own->cache_layer > i || rope->size > own->head_size ||
            own->query->rows != own->heads * own->head_size ||
            info->layer[own->cache_layer].attention.key->rows != own->kv_heads * own->head_size ||
            ifp_rope_divisors(model, rope, SIZE_MAX, divisors, NULL) != IFP_OK)
            abort();
    }
}

void fixture_open_or_refuse(const char *source)
{
    ifp_model *model;
    ifp_error err;
    ifp_status status = ifp_model_open(source, &model, &err);
    if (status != IFP_OK) {
        if (ifp_exit_code(status) != 2 || !strstr(err.message, source) || strchr(err.message, 0x1b))
            abort();
        return;
    }
    const ifp_model_info *info = ifp_model_describe(model);
    for (const ifp_tensor *t = info->tensors;
         t < info->tensors + info->tensor_count + info->view_count; t++) {
        void *rows = malloc(t->rows * t->row_bytes);
        float *values = malloc(t->columns * sizeof *values);
        if (!rows || !values || ifp_model_read_rows(model, t, 0, t->rows, rows, &err) != IFP_OK)
            abort();
        t->type->to_float(rows, values, t->columns);
        free(values);
        free(rows);
    }
    check_layers(model);
    use_tokenizer(&info->vocab);
    ifp_model_close(model);
}
