ifp_add_layer(profile
    SOURCES collectives.c command.c database.c reader.c schema.c table_reader.c trailer.c writer.c typed_lines.c
        merge/inputs.c merge/layers.c merge/loader.c merge/merge.c merge/omissions.c merge/rows.c
        merge/slices.c merge/spans.c meaning.c models.c upgrade.c fields.c latest.c
        history/tables.c history/thinning.c history/writer.c window/rows.c window/timelines.c window/window.c
    USES ifp_base ifp_ggml_names
    PRIVATE_USES ifp_topology PkgConfig::SQLITE Threads::Threads)
