ifp_add_layer(analyzers
    SOURCES analysis.c builder.c table.c
    USES ifp_base)
