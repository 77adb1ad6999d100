ifp_add_layer(text
    SOURCES candidates.c sampler.c twister.c
    USES ifp_base
    PRIVATE_USES PkgConfig::PCRE2)
