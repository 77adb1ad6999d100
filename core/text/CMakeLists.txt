ifp_add_layer(text
    SOURCES
        candidates.c sampler.c twister.c
        bpe.c lexicon.c merger.c sentencepiece.c specials.c spelling.c splitter.c string_index.c
        tokenizer.c
        chat.c jinja/builtins.c jinja/context.c jinja/expressions.c jinja/lexer.c jinja/operators.c
        jinja/render.c jinja/statements.c jinja/strings.c jinja/values.c
    USES ifp_base
    PRIVATE_USES PkgConfig::PCRE2)
