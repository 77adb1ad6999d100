ifp_add_layer(model
    SOURCES architecture.c config.c foreign.c metadata.c model.c rope.c tensor.c vocab.c weights.c
        gguf/read.c gguf/write.c
        synth/shapes.c synth/vocab.c synth/weights.c
    USES ifp_base ifp_text)
