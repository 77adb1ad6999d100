ifp_add_layer(base
    SOURCES clock.c encoding.c file.c memory.c plain_locale.c printable.c
        sized.c statistics.c status.c text.c
    USES m
    PRIVATE_USES Threads::Threads)
