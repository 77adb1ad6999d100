ifp_add_layer(text
    SOURCES
        candidates.c sampler.c twister.c
        bpe.c lexicon.c merger.c sentencepiece.c specials.c spelling.c splitter.c string_index.c
        tokenizer.c
    USES ifp_base
    PRIVATE_USES PkgConfig::PCRE2)
