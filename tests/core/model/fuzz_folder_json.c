/* The input serves as every JSON file of a folder at once: their keys do not clash. */
#include "fixtures.h"
#include "fuzz.h"
#include "support.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const names[] = {"config", "tokenizer", "tokenizer_config",
                                        "generation_config", "model.safetensors.index"};
    static const char *folder, *paths[IFP_COUNT(names)];
    if (!folder) {
        folder = fixture_sharded_folder("model");
        for (size_t i = 0; i < IFP_COUNT(names); i++)
            paths[i] = test_path("model/%s.json", names[i]);
    }
    for (size_t i = 0; i < IFP_COUNT(names); i++)
        fixture_overwrite(paths[i], data, size);
    fixture_open_or_refuse(folder);
    return 0;
}

bool fuzz_seed(size_t index, ifp_text *seed)
{
    if (index > 2)
        return false;
    ifp_text tokenizer = {0};
    fixture_tokenizer(index == 0 ? "" : fixture_sentencepiece, &tokenizer);
    fixture_config(",'rope_scaling':{'rope_type':'llama3','factor':8},'eos_token_id':[2,7],"
                   "'bos_token':'<s>','chat_template':'t','top_k':4,"
                   "'num_experts_per_tok':2,'logits_scaling':6,"
                   "'model_type':'mistral','sliding_window':8,'layer_types':['sliding_attention'],"
                   "'tie_word_embeddings':true,'repetition_penalty':1.1,'suppress_tokens':[1],"
                   "'weight_map':{'a':'model-1.safetensors','b':'model-2.safetensors'}",
                   seed);
    seed->data[seed->length - 1] = ',';
    if (index == 2)
        ifp_text_puts(seed, "\"model_type\":\"granite\",\"layer_types\":null,");
    ifp_text_puts(seed, tokenizer.data + 1);
    ifp_text_release(&tokenizer);
    return true;
}
