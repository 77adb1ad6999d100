ifp_add_layer(profile
    SOURCES database.c reader.c schema.c table_reader.c trailer.c writer.c
    USES ifp_base
    PRIVATE_USES PkgConfig::SQLITE)
