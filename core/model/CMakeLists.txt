ifp_add_layer(model
    SOURCES
        features.c foreign.c ggml_types.c metadata.c model.c path.c rope.c sampling.c
        tensor.c vocab.c weights.c
        architectures/attention.c architectures/config.c architectures/describe.c
        architectures/feed_forward.c architectures/keys.c architectures/list.c
        architectures/ropes.c architectures/tensors.c
        architectures/gemma.c architectures/glm4moe.c architectures/gpt_oss.c
        architectures/granite.c architectures/llama.c architectures/phi3.c architectures/qwen.c
        architectures/qwen35.c
        folder/folder.c folder/framing.c folder/generation.c folder/json.c folder/pipeline.c
        folder/names.c folder/safetensors.c folder/settings.c folder/tokenizer.c folder/tying.c
        gguf/read.c gguf/split.c gguf/write.c
        hub/account.c hub/cache.c hub/lease.c hub/name.c hub/pull.c hub/reply.c hub/resolve.c
        hub/revision.c
        outline/by_name.c outline/described.c outline/memory.c outline/outline.c
        outline/recipe.c outline/records.c outline/work.c
        quant/blocks.c quant/coded_blocks.c quant/fit.c quant/narrow_super_blocks.c
        quant/other_file.c quant/random_blocks.c quant/recipe.c quant/super_blocks.c
        synth/shapes.c synth/vocab.c synth/weights.c
    USES ifp_base ifp_text
    PRIVATE_USES PkgConfig::JANSSON Threads::Threads)

if(IFP_HAVE_CURL)
    target_sources(ifp_model PRIVATE hub/download.c hub/http.c)
    target_link_libraries(ifp_model PRIVATE PkgConfig::CURL PkgConfig::CRYPTO)
else()
    target_sources(ifp_model PRIVATE hub/download_absent.c)
endif()
