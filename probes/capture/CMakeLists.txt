target_sources(ifp_probes PRIVATE
    capture.c layouts.c relay.c results.c speeds.c terminal.c timings.c)
