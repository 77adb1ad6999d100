ifp_add_layer(base
    SOURCES amx.c clock.c cpu_features.c encoding.c file.c find_program.c home.c index.c isa.c lock.c
        memory.c numa.c pids.c plain_locale.c printable.c process.c shell.c signals.c sized.c
        statistics.c status.c text.c
    USES m
    PRIVATE_USES Threads::Threads)
ifp_list_isas_in(ifp_base isa.c)
